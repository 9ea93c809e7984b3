#include "sim/policy.h"

#define DESCRIPTOR(name, summary) &name##_policy,
const Policy *const policies[POLICY_COUNT] = {FOR_EACH_POLICY(DESCRIPTOR)};

#define NAME(name, summary) #name,
const char *const policy_names[] = {FOR_EACH_POLICY(NAME) NULL};

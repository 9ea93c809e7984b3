// A unit test file lists its Check tests with SUITE(name, first_test, second_test, ...).
#pragma once

#include "src/base/registry.h"

#include <check.h>

typedef struct {
    const char *name;
    const TTest *const *(*tests)(void); // ends with NULL
} UnitSuite;

// Check's tests are not constant expressions, so the list is made when it is asked for.
#define SUITE(name, ...)                                                                           \
    static const TTest *const *name##_tests(void) {                                                \
        const TTest *listed[] = {__VA_ARGS__, NULL};                                               \
        static const TTest *kept[sizeof listed / sizeof *listed];                                  \
        return memcpy(kept, listed, sizeof listed);                                                \
    }                                                                                              \
    static const UnitSuite name##_suite = {#name, name##_tests};                                   \
    REGISTER(suites, name##_suite)

const UnitSuite *suite_at(size_t index);

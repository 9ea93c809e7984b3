// Which Group each region has in `sim group-swap`: as the user says, or the best of a range.
#pragma once

#include "sim/group_swap.h"
#include "src/simulate/faults.h"
#include "src/simulate/layout.h"

// Checks a [GLOB=]G[:OFFSET], and adds it as option_texts does.
OptionParser option_group;

// Sets an entry for each region. A rule with a glob beats one without; otherwise the last wins.
// Returns the largest size among the rules, and warns of a glob that matches nothing.
uint32_t groups_from_rules(Group *groups, char **rules, const NamedLayout *layout, Output *output);

typedef struct {
    const Query *query;
    const Layout *layout;
    const Faults *faults; // NULL for PTRAC's own arithmetic
    uint64_t fifo;
} GroupSetting;

// One pass for all the trials. `totals` may be NULL.
bool groups_try(const GroupSetting *setting, GroupTrial *trials, unsigned count,
                FaultTotals *totals, GError **error);
// Tries a range of groups, and gives each region the one with the highest net_gain(), if any gains.
bool groups_find_best(const GroupSetting *setting, Group *groups, GError **error);

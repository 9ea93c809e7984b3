#include "src/record/sources.h"

#include "src/record/source/perf_rings.h"

#include <string.h>

static Source *add(Sources *sources, const SourceType *type, const Target *target, GError **error) {
    Source *source = event_source_open(type, target, error);
    if (!source)
        return NULL;
    g_ptr_array_add(sources->all, source);
    sources->traits |= source->traits;
    sources->is_cramped |= source->is_cramped;
    return source;
}

static bool is_wanted(const char *wanted, const SourceType *type) {
    return !wanted || !strcmp(wanted, type->name);
}

// The small rings come first, and the faults get what is left of the lock limit.
static bool open_events(Sources *sources, const Target *target, const char *wanted,
                        GError **error) {
    if (!(sources->processes = add(sources, &sideband_source, target, error)))
        return false;
    add(sources, &command_source, target, NULL);
    add(sources, &call_source, target, NULL);
    if ((target->steps && !add(sources, &switch_source, target, error)) ||
        (target->tick_period && !add(sources, &clock_source, target, error)))
        return false;
    if (is_wanted(wanted, &bpf_source))
        sources->faults = add(sources, &bpf_source, target, wanted ? error : NULL);
    if (is_wanted(wanted, &perf_source) && !sources->faults)
        sources->faults = add(sources, &perf_source, target, error);
    return sources->faults;
}

bool sources_open(Sources *sources, const Target *target, const char *wanted, GError **error) {
    *sources = (Sources){.all = g_ptr_array_new_with_free_func((GDestroyNotify)event_source_free)};
    bool wants_sweeps = wanted && is_wanted(wanted, &polling_source);
    if (!wants_sweeps && open_events(sources, target, wanted, &sources->refusal))
        return true;
    bool is_metered = target->steps || target->tick_period;
    if (wants_sweeps && is_metered)
        return fail(error, "samples and calls need perf events, not --source sweeps");
    if (!sources->processes && !is_metered && is_wanted(wanted, &polling_source))
        sources->processes = sources->faults =
            add(sources, &polling_source, target, wants_sweeps ? error : NULL);
    if (!sources->faults && sources->refusal)
        g_propagate_error(error, g_steal_pointer(&sources->refusal));
    return sources->faults;
}

void sources_clear(Sources *sources) {
    if (sources->all)
        g_ptr_array_unref(sources->all);
    g_clear_error(&sources->refusal);
    *sources = (Sources){0};
}

void sources_connect(Sources *sources, Intake *intake) {
    for (unsigned i = 0; i < sources->all->len; i++)
        event_source_connect(sources->all->pdata[i], intake);
}

// Faults start last and stop first, so that none comes without its mappings.
void sources_enable(Sources *sources, bool enable) {
    for (unsigned i = 0; i < sources->all->len; i++) {
        const Source *source = sources->all->pdata[enable ? i : sources->all->len - 1 - i];
        if (source->rings)
            perf_rings_enable(source->rings, enable);
    }
}

void sources_describe(const Sources *sources, GString *names) {
    g_string_append(names, sources->faults->type->name);
    if (sources->traits & TRAIT_EXACT_MAPS)
        g_string_append_printf(names, ", %s", call_source.name);
    for (unsigned i = 0; i < sources->all->len; i++) {
        const SourceType *type = ((Source *)sources->all->pdata[i])->type;
        if (type->lost)
            g_string_append_printf(names, ", %s", type->name);
    }
}

uint64_t sources_lost_others(const Sources *sources) {
    uint64_t lost = 0;
    for (unsigned i = 0; i < sources->all->len; i++) {
        const Source *source = sources->all->pdata[i];
        lost += source->type->lost ? source->type->lost(source) : 0;
    }
    return lost;
}

uint64_t sources_fault_count(const Sources *sources) {
    return sources->faults->rings ? perf_rings_count(sources->faults->rings) : 0;
}

bool sources_lost_maps(const Sources *sources) {
    for (unsigned i = 0; i < sources->all->len; i++) {
        const Source *source = sources->all->pdata[i];
        if ((source->type == &sideband_source || source->type == &call_source) &&
            perf_rings_lost(source->rings))
            return true;
    }
    return false;
}

bool sources_are_deserted(const Sources *sources) {
    return sources->processes->type->is_deserted(sources->processes);
}

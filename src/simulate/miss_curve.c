#include "src/simulate/miss_curve.h"

#include "src/simulate/simulation.h"

#include <math.h>

static void feed(void *state, const uint32_t *pages, uint32_t count) {
    lru_stack_feed(state, pages, count);
}

static void name_left_out(GPtrArray *names, const Tables *tables, const bool *mappings) {
    g_autoptr(GHashTable) named = g_hash_table_new(g_str_hash, g_str_equal);
    for (uint32_t id = 0; id < tables_count(tables, TABLE_MAPPINGS); id++) {
        const Region *region = tables_region(tables, tables_mapping(tables, id)->region);
        char *name = (char *)tables_string(tables, region->name);
        if (mappings[id] && g_hash_table_add(named, name))
            g_ptr_array_add(names, name);
    }
}

static void find_landmarks(MissCurve *curve, uint64_t window) {
    const Curve *sampled = &curve->curve;
    curve->least_pages = MAX(window, curve->scale);
    uint64_t least = sampled_frames(curve->least_pages, curve->scale);
    uint64_t acceptable = sampled->pages + (uint64_t)sampled->pages * ENOUGH_PERCENT / 100;
    uint64_t enough = curve_frames_for(sampled, least, acceptable);
    curve->enough_pages = enough == least ? curve->least_pages : enough * curve->scale;
    Knee knees[MAX_KNEES];
    // A fall that begins where memory is enough already is no news.
    for (unsigned i = 0, count = curve_knees(sampled, least, knees); i < count; i++)
        if (curve_misses(sampled, knees[i].frames) + knees[i].fall > acceptable)
            curve->knee_pages[curve->knee_count++] = knees[i].frames * curve->scale;
}

MissCurve *miss_curve_new(const Query *query, GError **error) {
    if (!trace_supports(query->trace, NEEDS_REUSE, "curve", error))
        return NULL;
    const Tables *tables = query->trace->tables;
    g_autoptr(MissCurve) curve = g_new0(MissCurve, 1);
    curve->arena = arena_new();
    curve->left_out = g_ptr_array_new();
    curve->scale = sample_scale(query->trace);
    Unwatched unwatched = {ARENA_NEW(curve->arena, bool, tables_count(tables, TABLE_MAPPINGS))};
    ReferenceString string = {query, STRING_FRESH_IDS,
                              reuse_is_watched(tables_info(tables), FLAG_PRIVATE) ? NULL
                                                                                  : &unwatched};
    LruStack *stack = lru_stack_new(curve->arena, string_page_count(&string));
    if (!string_feed(&string, feed, stack, NULL, error))
        return NULL;
    curve->curve = lru_stack_finish(stack);
    curve->census = (Census){(uint64_t)curve->curve.misses[0] * curve->scale,
                             curve->curve.pages * curve->scale};
    name_left_out(curve->left_out, tables, unwatched.mappings);
    curve->left_out_pages = unwatched.pages * curve->scale;
    find_landmarks(curve, MIN(tables_info(tables)->window, MAX_REFERENCES));
    return g_steal_pointer(&curve);
}

void miss_curve_free(MissCurve *curve) {
    if (!curve)
        return;
    arena_free(curve->arena);
    g_ptr_array_unref(curve->left_out);
    g_free(curve);
}

uint64_t miss_curve_at(const MissCurve *curve, uint64_t memory_pages) {
    return curve_misses(&curve->curve, sampled_frames(memory_pages, curve->scale)) * curve->scale;
}

static int smaller_first(const void *a, const void *b) {
    return larger_first(*(const uint64_t *)b, *(const uint64_t *)a);
}

GArray *miss_curve_sizes(const MissCurve *curve, unsigned per_doubling) {
    uint64_t least = curve->least_pages;
    uint64_t most =
        MAX(curve_frames_for(&curve->curve, 1, curve->curve.pages) * curve->scale, least);
    GArray *sizes = g_array_new(false, false, sizeof(uint64_t));
    g_array_append_vals(sizes, (uint64_t[]){least, most, curve->enough_pages}, 3);
    g_array_append_vals(sizes, curve->knee_pages, curve->knee_count);
    uint64_t size;
    for (unsigned step = 0; (size = llround(exp2((double)step / per_doubling))) < most; step++)
        if (size > least)
            g_array_append_val(sizes, size);
    g_array_sort(sizes, smaller_first);
    for (unsigned i = sizes->len; i-- > 1;)
        if (g_array_index(sizes, uint64_t, i) == g_array_index(sizes, uint64_t, i - 1))
            g_array_remove_index(sizes, i);
    return sizes;
}

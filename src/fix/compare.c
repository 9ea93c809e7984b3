#include "src/fix/compare.h"

#include <string.h>

const char *const part_names[] = {"total", "region", "function", "file", NULL};
const char *const metric_names[] = {"page-ins", "pages", "major", NULL};

bool traces_are_comparable(const Trace *before, const Trace *after, GError **error) {
    const Info *a = tables_info(before->tables), *b = tables_info(after->tables);
    if (a->level != b->level)
        return fail(error, "%s is of level %s and %s of level %s; record both at one level",
                    before->path, level_names[a->level], after->path, level_names[b->level]);
    if (a->page_size != b->page_size || a->window != b->window ||
        MAX(a->sample_one_in, 1) != MAX(b->sample_one_in, 1))
        return fail(error, "%s and %s differ in page size, window or sampling; record both alike",
                    before->path, after->path);
    return true;
}

static const char *path_of(const Tables *tables, uint32_t file) {
    return tables_string(tables, tables_file(tables, file)->path);
}

// The first that was mapped.
static const char *program_of(const Tables *tables) {
    for (uint32_t id = 1; id < tables_count(tables, TABLE_MAPPINGS); id++)
        if (tables_mapping(tables, id)->image)
            return path_of(tables, tables_mapping(tables, id)->image);
    return "";
}

static GHashTable *paths_of(const Tables *tables) {
    GHashTable *paths = g_hash_table_new(g_str_hash, g_str_equal);
    for (uint32_t id = 1; id < tables_count(tables, TABLE_FILES); id++)
        g_hash_table_add(paths, (void *)path_of(tables, id));
    return paths;
}

// The paths that `other` lacks, by their last part; NULL where several share it.
static GHashTable *strays_of(GHashTable *paths, GHashTable *other) {
    GHashTable *strays = g_hash_table_new(g_str_hash, g_str_equal);
    GHashTableIter each;
    g_hash_table_iter_init(&each, paths);
    for (char *path; g_hash_table_iter_next(&each, (void **)&path, NULL);)
        if (!g_hash_table_contains(other, path))
            g_hash_table_insert(strays, (void *)short_name(path),
                                g_hash_table_contains(strays, short_name(path)) ? NULL : path);
    return strays;
}

// Two builds seldom lie at one path. A file that only the earlier trace has goes by the path of a
// file that only the later one has, if they have the same name or are the two programs.
static GHashTable *find_moves(const Tables *before, const Tables *after) {
    g_autoptr(GHashTable) old_paths = paths_of(before), new_paths = paths_of(after);
    g_autoptr(GHashTable) gone = strays_of(old_paths, new_paths);
    g_autoptr(GHashTable) come = strays_of(new_paths, old_paths);
    GHashTable *moves = g_hash_table_new(g_str_hash, g_str_equal);
    GHashTableIter each;
    g_hash_table_iter_init(&each, gone);
    for (void *name, *path; g_hash_table_iter_next(&each, &name, &path);)
        if (path && g_hash_table_lookup(come, name))
            g_hash_table_insert(moves, path, g_hash_table_lookup(come, name));
    const char *old_program = program_of(before), *new_program = program_of(after);
    if (*old_program && *new_program && !g_hash_table_contains(new_paths, old_program) &&
        !g_hash_table_contains(old_paths, new_program))
        g_hash_table_insert(moves, (void *)old_program, (void *)new_program);
    return moves;
}

typedef struct {
    Part part;
    GArray *changes;
    GHashTable *ids; // of each change, by space and name
    GHashTable *moves;
} Matcher;

static uint32_t change_for(Matcher *matcher, const char *name, const char *space) {
    if (matcher->part != PART_FUNCTION)
        name = g_str_has_prefix(name, "[stack:") ? "[stack:thread]"
                                                 : g_hash_table_lookup(matcher->moves, name) ?: name;
    g_autofree char *key = g_strconcat(space, " ", name, NULL);
    void *id;
    if (g_hash_table_lookup_extended(matcher->ids, key, NULL, &id))
        return GPOINTER_TO_UINT(id);
    g_hash_table_insert(matcher->ids, g_steal_pointer(&key),
                        GUINT_TO_POINTER(matcher->changes->len));
    g_array_append_vals(matcher->changes, &(Change){g_strdup(name), space}, 1);
    return matcher->changes->len - 1;
}

// `id` is what group_ids() gives for the part's key.
static uint32_t change_of_group(Matcher *matcher, const Tables *tables, uint32_t id) {
    switch (matcher->part) {
    case PART_REGION:
        return change_for(matcher, name_or_unknown(tables, tables_region(tables, id)->name),
                          id ? space_names[tables_region(tables, id)->space] : "");
    case PART_FUNCTION:
        return change_for(matcher, name_or_unknown(tables, id), "");
    case PART_FILE:
        return change_for(matcher, path_of(tables, id), "");
    default:
        return change_for(matcher, "total", "");
    }
}

static bool count_side(Matcher *matcher, const Query *query, int side, GError **error) {
    const Tables *tables = query->trace->tables;
    bool by_stack = matcher->part == PART_FUNCTION;
    g_autofree uint32_t *ids = group_ids(tables, by_stack                       ? BY_CALLER
                                                 : matcher->part == PART_REGION ? BY_REGION
                                                                                : BY_FILE);
    IdMap known = {0};
    for (uint32_t i = 0; i < tables_count(tables, by_stack ? TABLE_STACKS : TABLE_MAPPINGS); i++) {
        uint32_t *change = idmap_claim(&known, ids[i]);
        if (*change == IDMAP_NONE)
            *change = change_of_group(matcher, tables, ids[i]);
        ids[i] = *change;
    }
    idmap_clear(&known);
    g_autoptr(GArray) groups =
        group_by_ids(query, by_stack ? COLUMN_STACK : COLUMN_MAPPING, ids, error);
    for (unsigned i = 0; groups && i < groups->len; i++) {
        const Group *group = &g_array_index(groups, Group, i);
        g_array_index(matcher->changes, Change, group->id).sides[side] = *group;
    }
    return groups;
}

uint64_t change_value(const Change *change, int side, Metric metric) {
    const Group *group = &change->sides[side];
    return metric == METRIC_PAGES   ? group->pages
           : metric == METRIC_MAJOR ? group->major
                                    : group->page_ins;
}

static int by_size_of_change(const void *left, const void *right, void *metric) {
    int64_t a = ABS(change_growth(left, *(Metric *)metric));
    int64_t b = ABS(change_growth(right, *(Metric *)metric));
    return a != b ? (a < b) - (a > b)
                  : strcmp(((const Change *)left)->name, ((const Change *)right)->name);
}

static void clear_change(void *change) {
    g_free(((Change *)change)->name);
}

GArray *compare_traces(const Query queries[2], Part part, Metric metric, GError **error) {
    g_autoptr(GArray) changes = g_array_new(false, false, sizeof(Change));
    g_array_set_clear_func(changes, clear_change);
    g_autoptr(GHashTable) ids = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) moves =
        find_moves(queries[BEFORE].trace->tables, queries[AFTER].trace->tables);
    Matcher matcher = {part, changes, ids, moves};
    if (!count_side(&matcher, &queries[BEFORE], BEFORE, error) ||
        !count_side(&matcher, &queries[AFTER], AFTER, error))
        return NULL;
    for (unsigned i = changes->len; part != PART_TOTAL && i--;) {
        const Change *change = &g_array_index(changes, Change, i);
        // Memory without a file has no name among the files.
        if (!*change->name || (!change->sides[BEFORE].page_ins && !change->sides[AFTER].page_ins))
            g_array_remove_index_fast(changes, i);
    }
    g_array_sort_with_data(changes, by_size_of_change, &metric);
    return g_steal_pointer(&changes);
}

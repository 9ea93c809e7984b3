#include "src/simulate/layout.h"

#include "decode/idmap.h"

// A file, or a region of an address space.
typedef struct {
    uint64_t lowest, highest; // page numbers in the trace
    uint64_t origin;
} Object;

// A mapping as part of an object. After a fork, one mapping is part of several.
typedef struct {
    uint32_t object, mapping;
    bool counts_file_pages;
} Piece;

typedef struct {
    const Tables *tables;
    LayoutKind kind;
    uint32_t *regions; // the layout's, by the trace's region
    GArray *objects, *pieces;
    IdMap object_ids, piece_ids;
} Builder;

static void name_regions(Builder *builder, NamedLayout *built, Arena *arena) {
    const Tables *tables = builder->tables;
    uint32_t count = tables_count(tables, TABLE_REGIONS);
    g_autoptr(GHashTable) numbers = g_hash_table_new(g_str_hash, g_str_equal);
    builder->regions = ARENA_NEW(arena, uint32_t, count);
    built->region_names = ARENA_NEW(arena, const char *, count);
    for (uint32_t id = 0; id < count; id++) {
        const char *name = tables_string(tables, tables_region(tables, id)->name);
        if (!g_hash_table_contains(numbers, name))
            g_hash_table_insert(numbers, (char *)name,
                                GUINT_TO_POINTER(g_hash_table_size(numbers)));
        builder->regions[id] = GPOINTER_TO_UINT(g_hash_table_lookup(numbers, name));
        built->region_names[builder->regions[id]] = name;
    }
    built->layout.region_count = g_hash_table_size(numbers);
}

static void name_files(const Tables *tables, NamedLayout *built, Arena *arena) {
    built->layout.region_count = tables_count(tables, TABLE_FILES);
    built->region_names = ARENA_NEW(arena, const char *, built->layout.region_count);
    for (uint32_t id = 0; id < built->layout.region_count; id++)
        built->region_names[id] = tables_string(tables, tables_file(tables, id)->path);
}

// The table of pages does not say whose a private page is, but its first record does. Until the
// pages are placed, the answer is kept where their extents will go.
static bool find_owners(Trace *trace, Place *places, GError **error) {
    g_autoptr(Scan) scan = scan_new(trace, NULL, COLUMN_PAGE | COLUMN_TASK, SCAN_REFERENCES, error);
    if (!scan)
        return false;
    for (const Batch *batch; (batch = scan_next(scan));)
        for (uint32_t i = 0; i < batch->count; i++)
            if (!places[batch->page[i]].extent)
                places[batch->page[i]].extent = tables_task(trace->tables, batch->task[i])->process;
    return scan_finish(scan, error);
}

static uint32_t intern(IdMap *ids, uint64_t key, GArray *rows, const void *row) {
    uint32_t *id = idmap_claim(ids, key);
    if (*id == IDMAP_NONE) {
        *id = rows->len;
        g_array_append_vals(rows, row, 1);
    }
    return *id;
}

// Leaves the page's number for its position, as the objects have no origins yet.
static Place place_in_object(Builder *builder, const Page *page, uint32_t owner) {
    const Mapping *mapping = tables_mapping(builder->tables, page->mapping);
    uint32_t page_size = tables_info(builder->tables)->page_size;
    bool in_file = !page->is_private || (builder->kind == LAYOUT_FILES && mapping->file);
    uint64_t number = in_file && page->is_private
                          ? mapping_offset_of(mapping, page->number * page_size) / page_size
                          : page->number;
    uint64_t key = in_file && mapping->file ? mapping->file
                                            : (uint64_t)(in_file ? 1 : owner + 2) << 32 |
                                                  builder->regions[mapping->region];
    uint32_t id = intern(&builder->object_ids, key, builder->objects, &(Object){number, number});
    Object *object = &g_array_index(builder->objects, Object, id);
    object->lowest = MIN(object->lowest, number);
    object->highest = MAX(object->highest, number);
    return (Place){number, intern(&builder->piece_ids, (uint64_t)id << 32 | page->mapping,
                                  builder->pieces, &(Piece){id, page->mapping, in_file})};
}

// Origins are multiples of MAX_REACH, which keeps every page's alignment.
static void line_up(GArray *objects) {
    uint64_t next = 0;
    for (uint32_t id = 0; id < objects->len; id++) {
        Object *object = &g_array_index(objects, Object, id);
        object->origin = next + (2 - object->lowest / MAX_REACH) * MAX_REACH;
        next = object->origin + (object->highest / MAX_REACH + 2) * MAX_REACH;
    }
}

static Extent make_extent(const Builder *builder, const Piece *piece) {
    const Mapping *mapping = tables_mapping(builder->tables, piece->mapping);
    const Object *object = &g_array_index(builder->objects, Object, piece->object);
    uint32_t page_size = tables_info(builder->tables)->page_size;
    uint64_t first = (piece->counts_file_pages ? mapping->offset : mapping->start) / page_size;
    // An import's one mapping reaches to the end of the address space, and its numbers beyond.
    uint64_t end = mapping->end == UINT64_MAX
                       ? UINT64_MAX
                       : first + (mapping->end - mapping->start + page_size - 1) / page_size;
    first = MAX(first, object->lowest - MIN(object->lowest, MAX_REACH));
    end = MIN(end, object->highest + MIN(UINT64_MAX - object->highest, MAX_REACH));
    return (Extent){
        .first = object->origin + first,
        .length = MAX(end, first) - first,
        .origin = object->origin,
        .region = builder->kind == LAYOUT_FILES ? mapping->file : builder->regions[mapping->region],
        .executable = mapping->traits & MAPPING_EXEC,
    };
}

bool layout_build(NamedLayout *built, Arena *arena, Trace *trace, LayoutKind kind, GError **error) {
    Layout *layout = &built->layout;
    *layout = (Layout){trace->page_count, .places = ARENA_NEW(arena, Place, trace->page_count)};
    bool has_forks = kind == LAYOUT_MEMORY && tables_count(trace->tables, TABLE_PROCESSES) > 2;
    if (!trace_pages(trace, error) || (has_forks && !find_owners(trace, layout->places, error)))
        return false;

    g_autoptr(GArray) objects = g_array_new(false, false, sizeof(Object));
    g_autoptr(GArray) pieces = g_array_new(false, false, sizeof(Piece));
    Builder builder = {trace->tables, kind, .objects = objects, .pieces = pieces};
    name_regions(&builder, built, arena);
    if (kind == LAYOUT_FILES)
        name_files(trace->tables, built, arena);
    for (uint32_t id = 0; id < layout->page_count; id++)
        layout->places[id] =
            place_in_object(&builder, tables_page(trace->tables, id), layout->places[id].extent);
    idmap_clear(&builder.object_ids);
    idmap_clear(&builder.piece_ids);

    line_up(objects);
    layout->extent_count = pieces->len;
    layout->extents = ARENA_NEW(arena, Extent, pieces->len);
    for (uint32_t id = 0; id < pieces->len; id++)
        layout->extents[id] = make_extent(&builder, &g_array_index(pieces, Piece, id));
    for (uint32_t id = 0; id < layout->page_count; id++)
        layout->places[id].position += layout->extents[layout->places[id].extent].origin;
    return true;
}

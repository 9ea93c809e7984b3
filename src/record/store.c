#include "src/record/store.h"

#include "src/record/page_array.h"

#include <string.h>

enum {
    DRAINING_CAPACITY = 1 << 16,
    RING_SLACK = 1024, // records that may be retracted must not push out those that stay
};

struct Store {
    Tables *tables;
    Namer *namer;
    Writer *writer;
    WiredArray array;
    bool is_cramped;
    uint64_t ring;
    uint64_t gone; // records that have left the array, to the file or overwritten
    uint64_t latest_clock, drained_to;
    uint32_t latest_task;
    Batch *batch;
    GArray *file_pages, *private_pages; // a PageArray for each file and each process: id + 1
    GArray *paged_processes;            // those with private pages
    GError *failure;
};

static GArray *page_arrays_new(void) {
    GArray *arrays = g_array_new(false, true, sizeof(PageArray));
    g_array_set_clear_func(arrays, (GDestroyNotify)page_array_clear);
    return arrays;
}

Store *store_new(Tables *tables, Namer *namer, Writer *writer, uint64_t ring, GError **error) {
    WiredArray array;
    size_t capacity = ring ? ring + RING_SLACK : DRAINING_CAPACITY;
    if (!wired_init(&array, capacity, error))
        return NULL;
    Store *store = g_new(Store, 1);
    *store = (Store){tables,
                     namer,
                     writer,
                     array,
                     .is_cramped = array.capacity < capacity || !array.is_locked,
                     .ring = MIN(ring, array.capacity),
                     .batch = batch_new(COLUMNS_WRITTEN),
                     .file_pages = page_arrays_new(),
                     .private_pages = page_arrays_new(),
                     .paged_processes = g_array_new(false, false, sizeof(uint32_t))};
    return store;
}

void store_free(Store *store) {
    if (!store)
        return;
    wired_clear(&store->array);
    batch_free(store->batch);
    g_array_unref(store->file_pages);
    g_array_unref(store->private_pages);
    g_array_unref(store->paged_processes);
    g_clear_error(&store->failure);
    g_free(store);
}

bool store_is_cramped(const Store *store) {
    return store->is_cramped;
}

uint64_t store_count(const Store *store) {
    return store->ring ? MIN(store->array.count, store->ring) : store->gone + store->array.count;
}

static uint32_t page_id(Store *store, const Page *page, uint32_t owner) {
    GArray *arrays = page->is_private ? store->private_pages : store->file_pages;
    if (owner >= arrays->len)
        g_array_set_size(arrays, owner + 1);
    PageArray *ids = &g_array_index(arrays, PageArray, owner);
    if (page->is_private && !ids->chunks)
        g_array_append_val(store->paged_processes, owner);
    uint32_t *cell = page_array_cell(ids, page->number);
    if (!*cell)
        *cell = writer_add_page(store->writer, page) + 1;
    return *cell - 1;
}

static void decode_page(Store *store, uint32_t at) {
    Batch *batch = store->batch;
    const Mapping *mapping = tables_mapping(store->tables, batch->mapping[at]);
    bool is_private = batch->flags[at] & FLAG_PRIVATE;
    uint64_t place =
        is_private ? batch->address[at] : mapping_offset_of(mapping, batch->address[at]);
    Page page = {batch->mapping[at], is_private,
                 place >> __builtin_ctz(tables_info(store->tables)->page_size)};
    uint32_t process = tables_task(store->tables, batch->task[at])->process;
    batch->page[at] = page_id(store, &page, is_private ? process : mapping->file);
    batch->page_number[at] = page.number;
    if (mapping->image && !(batch->flags[at] & (FLAG_EXEC | FLAG_ASYN | FLAG_OUT)))
        batch->datum[at] = namer_datum(store->namer, mapping, batch->address[at]);
}

static void decode_records(Store *store, size_t first) {
    const Batch batch = *store->batch; // copies, which the compiler can keep in registers
    const WiredArray array = store->array;
    uint32_t latest_task = store->latest_task;
    memset(batch.page, 0, batch.count * sizeof *batch.page);
    memset(batch.datum, 0, batch.count * sizeof *batch.datum);
    for (uint32_t at = 0; at < batch.count; at++) {
        const Record record = *wired_at(&array, first + at);
        uint32_t flags = record_flags(&record), task = record_task(&record);
        if (task != latest_task && !(flags & (FLAG_ASYN | FLAG_OUT))) {
            flags |= latest_task ? FLAG_SWCH : 0;
            latest_task = task;
        }
        batch.time[at] = record.clock;
        batch.address[at] = record.address;
        batch.flags[at] = flags;
        batch.task[at] = task;
        batch.duration[at] = record_duration(&record);
        batch.stack[at] = record_stack(&record);
        batch.mapping[at] = record_mapping(&record);
        if (flags_has_page(flags))
            decode_page(store, at);
    }
    store->latest_task = latest_task;
}

// Writes the tables even if there are no records.
static void write_records(Store *store, size_t first, size_t end) {
    do {
        store->batch->count = MIN(end - first, BATCH_CAPACITY);
        decode_records(store, first);
        first += store->batch->count;
        namer_catch_up(store->namer);
    } while (!store->failure && writer_write(store->writer, store->batch, &store->failure) &&
             first < end);
}

// So that memory follows the processes alive, however many a recording sees.
static void forget_ended_processes(Store *store) {
    uint64_t unwritten = store->array.count ? wired_at(&store->array, 0)->clock : UINT64_MAX;
    for (unsigned i = store->paged_processes->len; i--;) {
        uint32_t process = g_array_index(store->paged_processes, uint32_t, i);
        uint64_t end = tables_process(store->tables, process)->end;
        if (end && end < unwritten) {
            page_array_clear(&g_array_index(store->private_pages, PageArray, process));
            g_array_remove_index_fast(store->paged_processes, i);
        }
    }
}

static void drain(Store *store, size_t count) {
    write_records(store, 0, count);
    if (count)
        store->drained_to = wired_at(&store->array, count - 1)->clock;
    wired_drop_oldest(&store->array, count);
    store->gone += count;
    forget_ended_processes(store);
}

static void write_snapshot(Store *store) {
    size_t first = store->array.count - store_count(store);
    ((Info *)tables_change(store->tables, TABLE_INFO, 0))->overwritten = store->gone + first;
    g_array_set_size(store->file_pages, 0);
    g_array_set_size(store->private_pages, 0);
    g_array_set_size(store->paged_processes, 0);
    store->latest_task = 0;
    if (store->failure || !writer_restart(store->writer, &store->failure))
        return;
    write_records(store, first, store->array.count);
    if (!store->failure)
        writer_publish(store->writer, &store->failure);
}

Record *store_claim(Store *store, uint64_t clock) {
    WiredArray *array = &store->array;
    if (array->count == array->capacity && store->ring) {
        wired_drop_oldest(array, 1);
        store->gone++;
    } else if (array->count == array->capacity) {
        drain(store, array->capacity / 2);
    }
    Record *record = wired_at(array, array->count++);
    record->clock = store->latest_clock = MAX(clock, store->latest_clock);
    return record;
}

void store_amend(Store *store, Amendment amendment) {
    WiredArray *array = &store->array;
    for (size_t at = wired_search(array, amendment.time + 1);
         at-- && wired_at(array, at)->clock == amendment.time;) {
        Record *record = wired_at(array, at);
        if (record_task(record) == amendment.task && flags_is_reference(record_flags(record))) {
            // What had to be read was not given back.
            if (amendment.flags & FLAG_MAJ)
                record->flags &= ~(uint64_t)RETAKEN_MASK;
            record->flags |= amendment.flags;
            record_set_duration(record, amendment.duration);
            return;
        }
    }
    if (!store->ring)
        tables_add(store->tables, TABLE_AMENDMENTS, &amendment);
}

bool store_can_retract(const Store *store, uint64_t since) {
    return since >= store->drained_to;
}

void store_retract(Store *store, uint64_t since) {
    WiredArray *array = &store->array;
    size_t kept = wired_search(array, since);
    for (size_t at = kept; at < array->count; at++) {
        const Task *task = tables_task(store->tables, record_task(wired_at(array, at)));
        if (tables_process(store->tables, task->process)->pid)
            *wired_at(array, kept++) = *wired_at(array, at);
    }
    array->count = kept;
}

bool store_write(Store *store, uint64_t clock, GError **error) {
    if (store->ring)
        write_snapshot(store);
    else
        drain(store, wired_search(&store->array, clock));
    if (store->failure)
        g_propagate_error(error, g_error_copy(store->failure));
    return !store->failure;
}

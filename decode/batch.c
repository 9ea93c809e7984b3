#include "decode/batch.h"

#define FOR_EACH_COLUMN(X)                                                                         \
    X(PAGE, page)                                                                                  \
    X(FLAGS, flags)                                                                                \
    X(TIME, time)                                                                                  \
    X(MAPPING, mapping)                                                                            \
    X(ADDRESS, address)                                                                            \
    X(TASK, task)                                                                                  \
    X(STACK, stack)                                                                                \
    X(DURATION, duration)                                                                          \
    X(DATUM, datum)                                                                                \
    X(SERIAL, serial)                                                                              \
    X(PAGE_NUMBER, page_number)

Batch *batch_new(Columns columns) {
    Batch *batch = g_new0(Batch, 1);
#define ALLOCATE(NAME, name)                                                                       \
    if (columns & COLUMN_##NAME)                                                                   \
        batch->name = g_malloc0_n(BATCH_CAPACITY, sizeof *batch->name);
    FOR_EACH_COLUMN(ALLOCATE)
    return batch;
}

void batch_free(Batch *batch) {
    if (!batch)
        return;
#define RELEASE(NAME, name) g_free(batch->name);
    FOR_EACH_COLUMN(RELEASE)
    g_free(batch);
}

void batch_keep(Batch *batch, const uint32_t *kept, uint32_t count) {
    if (count == batch->count)
        return;
#define KEEP(NAME, name)                                                                           \
    for (uint32_t i = 0; batch->name && i < count; i++)                                            \
        batch->name[i] = batch->name[kept[i]];
    FOR_EACH_COLUMN(KEEP)
    batch->count = count;
}

#include "src/convert/ordering.h"

#include <stdio.h>

enum { RUN_LENGTH = 1024 };

struct Ordering {
    const Source *source;
    Deliver *deliver;
    void *context;
    uint64_t added, previous_key;
    bool rises, falls;
    // Until the keys are seen to rise, records wait in a file, so that memory does not grow.
    FILE *waiting;
    uint64_t waiting_count;
};

Ordering *ordering_new(const Source *source, Deliver *deliver, void *context) {
    return g_memdup2(&(Ordering){source, deliver, context}, sizeof(Ordering));
}

void ordering_free(Ordering *ordering) {
    if (ordering && ordering->waiting)
        fclose(ordering->waiting);
    g_free(ordering);
}

bool ordering_finish(Ordering *ordering, GError **error) {
    ImportedRecord run[RUN_LENGTH];
    for (uint64_t done = 0, total = ordering->waiting_count; done < total;) {
        size_t count = MIN(total - done, RUN_LENGTH);
        off_t first = ordering->falls ? total - done - count : done;
        if (fseeko(ordering->waiting, first * sizeof *run, SEEK_SET) ||
            fread(run, sizeof *run, count, ordering->waiting) != count)
            return fail_errno(error, "cannot use a temporary file");
        for (size_t i = 0; i < count; i++)
            if (!ordering->deliver(ordering->context, &run[ordering->falls ? count - 1 - i : i],
                                   error))
                return false;
        done += count;
    }
    ordering->waiting_count = 0;
    return true;
}

bool ordering_add(Ordering *ordering, uint64_t key, ImportedRecord *record, GError **error) {
    if (ordering->added++) {
        ordering->rises |= key > ordering->previous_key;
        ordering->falls |= key < ordering->previous_key;
    }
    ordering->previous_key = key;
    if (ordering->rises && ordering->falls)
        return source_fail(ordering->source, error, NULL,
                           "the rows are neither oldest first nor newest first: sort them");
    if (ordering->rises)
        return ordering_finish(ordering, error) &&
               ordering->deliver(ordering->context, record, error);
    if (!ordering->waiting)
        ordering->waiting = tmpfile();
    ordering->waiting_count++;
    return (ordering->waiting && fwrite(record, sizeof *record, 1, ordering->waiting)) ||
           fail_errno(error, "cannot use a temporary file");
}

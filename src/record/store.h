// Keeps records in the wired array, and moves them from there to the trace file.
#pragma once

#include "decode/writer.h"
#include "src/record/namer.h"
#include "src/record/wired.h"

typedef struct Store Store;

// With `ring` the array is a flight recorder that keeps that many records; with 0 it drains.
Store *store_new(Tables *tables, Namer *namer, Writer *writer, uint64_t ring, GError **error);
void store_free(Store *store);
// Whether the lock limit made the array smaller than it should be.
bool store_is_cramped(const Store *store);
// How many records the trace holds, counting those not written yet.
uint64_t store_count(const Store *store);

// The place of the next record, with its clock set: raised, if it lies before the previous one's.
Record *store_claim(Store *store, uint64_t clock);

// Returns that clock. Inline, because a record passed through memory stalls the CPU.
static inline uint64_t store_add(Store *store, Record record) {
    Record *place = store_claim(store, record.clock);
    record.clock = place->clock;
    *place = record;
    return record.clock;
}

// Completes the task's page-in of that time, wherever it is by now.
void store_amend(Store *store, Amendment amendment);
// Whether none of the records from `since` on has gone to the file for good.
bool store_can_retract(const Store *store, uint64_t since);
// Takes back the records of void processes, from `since` on.
void store_retract(Store *store, uint64_t since);

// Brings the file up to date, except for records from `clock` on. This is where a failed write,
// now or earlier, is reported; nothing is written after one.
bool store_write(Store *store, uint64_t clock, GError **error);

// Files that a program loads with read() cause no page fault, yet a cold start waits for them too.
// The supervisor, which can stop the program, describes each such call, and the recorder stores the
// ranges that are new in TABLE_READS.
#pragma once

#include "decode/tables.h"
#include "src/record/event.h"

// The SYS_* numbers of the calls that read files, then -1.
int reading_call_at(size_t index);

// For a thread that is stopped at the entry of such a call. Gives a new event with all but `type`
// and `time` set, in which `offset` to `offset + end` are the bytes to be read and `start` is 0.
// Gives NULL if the call will not read a file through the page cache.
MapEvent *reading_call_describe(pid_t pid, pid_t tid, uint64_t number, const uint64_t arguments[6]);

typedef struct Reads Reads;

Reads *reads_new(Tables *tables);
void reads_free(Reads *reads);
void reads_store(Reads *reads, Read read);

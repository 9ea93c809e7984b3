// The memory through which an instrumented program (src/lib/hooks.c) hands its calls to the
// recorder (src/record/step_log.c). Both include this, so it needs libc alone.
//
// A thread writes steps into a chunk of its own, and links a free one to it when it is full: a
// lane. The recorder follows each lane, and frees its chunks. A thread waits while too many are
// unread.
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <time.h>

// Its value is the path of the pool under /proc, a space, and what that link must read.
#define STEP_POOL_VARIABLE "PTRAC_CALLS"
#define STEP_POOL_PREFIX "ptrace-calls-"

enum { POOL_VERSION = 1, POOL_CHUNKS = 2048, CHUNK_STEPS = 1023, MOST_UNREAD_CHUNKS = 256 };

// A step's `site` is one of these, or makes it an entry.
enum {
    STEP_EXIT = INT32_MIN,
    STEP_WAIT, // the thread begins to wait for a chunk
    STEP_GO,   // and has it
    STEP_FAR,  // an entry whose site does not fit
};

typedef struct {
    uint64_t ticks;
    uint64_t function;
    uint64_t sp;  // of the function, as it called the hook
    int32_t site; // where it did so, from `function`
    int32_t bp;   // from `sp`
} Step;

typedef struct {
    _Alignas(4096) _Atomic uint32_t count;
    _Atomic uint32_t next; // 1 + its index, set after the last change of `count`
    uint32_t pid, tid;
    _Alignas(sizeof(Step)) Step steps[CHUNK_STEPS];
} StepChunk;

typedef enum { CHUNK_FREE, CHUNK_TAKEN, CHUNK_BEGINS_LANE } ChunkState;

typedef struct {
    uint32_t version;
    bool counts_cycles;     // ticks are the CPU's; else they are CLOCK_MONOTONIC's
    atomic_bool is_closed;  // nobody reads any more
    pthread_mutex_t reader; // robust, and held while the recorder lives
    _Atomic uint32_t lanes_begun;
    _Atomic int32_t unread_chunks;
    _Atomic uint64_t lost;
    _Atomic uint64_t hook_cost, hook_error; // in thousandths of a tick, from the first program
    _Atomic uint8_t states[POOL_CHUNKS];    // ChunkState
    StepChunk chunks[POOL_CHUNKS];
} StepPool;

static inline uint64_t read_cycles(void) {
    return __builtin_ia32_rdtsc();
}

// Levels `touches` and `references`: makes the kernel take the faults that it would otherwise hide.
// The faults themselves reach the recorder through its usual sources.
//
// The supervisor is a process of its own, so that it can leave the program in good order whenever
// the recorder ends or dies.
#pragma once

#include "decode/error.h"
#include "decode/record.h"

#include <sys/types.h>

enum {
    DEFAULT_WINDOW = 192,            // pages
    MINIMUM_WINDOW = 16,             // one instruction may need several pages at once
    DEFAULT_INTERVAL = 10 * 1000000, // nanoseconds
    MINIMUM_INTERVAL = 100 * 1000,
};

// The fourth argument of each madvise and munmap that the supervisor has the program make. A source
// that sees system calls ignores these: the program gave nothing back.
#define INJECTED_CALL_TAG 0x7074726163652121

// Who holds an anonymous page between its arming and its next use.
typedef enum { HOLDER_NOBODY, HOLDER_SWAP, HOLDER_PAGER } PageHolder;

typedef struct {
    Level level;
    uint64_t window;   // pages that may come in before all are armed again
    uint64_t interval; // nanoseconds of a thread's CPU time after which they are armed anyway
    bool report_calls; // no other source sees mapping calls, so send those that stop the program
    bool report_reads; // send SAW_READ, which takes a stop at every system call
    PageHolder holder;
    uint64_t sample_one_in, sample_seed; // 0, or N to arm only the pages in the sample
} SupervisorOptions;

// A page of a file mapping goes by its inode and its place in the file, so that every process picks
// the same ones. Any other goes by inode 0 and its virtual page number.
static inline bool sample_includes(const SupervisorOptions *options, uint64_t inode,
                                   uint64_t page) {
    if (options->sample_one_in <= 1)
        return true;
    uint64_t hash = page + (options->sample_seed + (inode << 20) + 1) * 0x9e3779b97f4a7c15;
    hash = (hash ^ hash >> 30) * 0xbf58476d1ce4e5b9;
    hash = (hash ^ hash >> 27) * 0x94d049bb133111eb;
    return (hash ^ hash >> 31) % options->sample_one_in == 0;
}

typedef enum {
    ATTACH_BEFORE_EXEC, // our own child, which waits to exec and has called PR_SET_PTRACER
    ATTACH_SHELL,       // only what it starts or becomes from now on, except ptrace itself
    ATTACH_RUNNING,     // a live process, with all that it has mapped
} AttachMode;

typedef struct Supervisor Supervisor;

// Finds by experiment whether the level can work here; the error gives the cause and its remedy.
bool supervisor_probe(Level level, GError **error);
bool supervisor_probe_holder(PageHolder holder, GError **error);
bool supervisor_probe_attaching(GError **error);

// Forks, so call it before any thread starts.
Supervisor *supervisor_start(const SupervisorOptions *options, GError **error);
// Lets every process go, and waits for that. Events not yet read can still be read afterwards.
void supervisor_stop(Supervisor *supervisor);
void supervisor_free(Supervisor *supervisor);

pid_t supervisor_pid(const Supervisor *supervisor);
bool supervisor_attach(Supervisor *supervisor, pid_t pid, AttachMode mode, GError **error);

// A pipe of whole events (src/record/event.h), each written before the thread that it concerns
// runs on. Whoever sees it end before supervisor_stop() calls supervisor_died().
int supervisor_events(const Supervisor *supervisor);
void supervisor_died(Supervisor *supervisor);

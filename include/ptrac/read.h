/* libptrac-read: the decoded records of a trace. Build with `pkg-config --cflags --libs
 * ptrac-read`.
 *
 * The library owns every structure and string that it returns, and a later version may add fields
 * at a structure's end. Strings last until the trace is closed. They are never NULL, are "" where
 * unknown, and come from the traced program: escape them before you print them.
 * One thread at a time may use a trace. */
#ifndef PTRAC_READ_H
#define PTRAC_READ_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct PtracTrace PtracTrace;

typedef struct {
    const char *level; /* faults, touches, references or imported */
    const char *command;
    const char *state; /* whole, live, cut short or damaged */
    uint64_t page_size, elapsed_ns;
    uint64_t records;
    uint64_t pages;                         /* every record's `page` is below this */
    uint64_t lost, overwritten, unreadable; /* records that the trace lacks */
    uint64_t sample_one_in;                 /* 1, or N where one page in N was watched */
} PtracSummary;

enum {
    PTRAC_OUT = 1 << 0,  /* the page left memory */
    PTRAC_ASYN = 1 << 1, /* nobody faulted on it */
    PTRAC_TRAN = 1 << 2, /* copy-on-write */
    PTRAC_SCAV = 1 << 3, /* a garbage collector took the fault */
    PTRAC_SWCH = 1 << 4, /* the previous record came from another thread */
    PTRAC_MAJ = 1 << 5,  /* the fault waited for a disk */
    PTRAC_EXEC = 1 << 6,
    PTRAC_WRITE = 1 << 7,
    PTRAC_KERN = 1 << 8, /* taken inside a system call */
    PTRAC_REF = 1 << 9,  /* only tracing caused it */
    PTRAC_HUGE = 1 << 10,
    PTRAC_INFERRED = 1 << 11 /* the region is the likeliest, not a certain one */
};

#define PTRAC_NO_PAGE UINT32_MAX

/* A row of `ptrace print --format csv`. */
typedef struct {
    uint64_t serial, time_ns, duration_ns;
    uint32_t pid, tid;
    const char *event; /* in, out, sample, enter, exit, sleep or wake */
    uint64_t address;
    const char *region, *space;
    uint64_t offset;
    uint32_t flags; /* PTRAC_* */
    /* The same for all records of one page, whichever process maps it where; from 0 up.
     * With PTRAC_NO_PAGE, as in a sample, the record has no address, region, space or offset. */
    uint32_t page;
    uint64_t pc;
    const char *function, *caller;
} PtracRecord;

typedef struct {
    uint64_t time_ns;
    const char *text;
} PtracText;

/* NULL if nothing can be read. A live trace is read as far as it has been written by now. */
PtracTrace *ptrac_trace_open(const char *path);
/* Accepts NULL. */
void ptrac_trace_close(PtracTrace *trace);

const PtracSummary *ptrac_trace_summary(const PtracTrace *trace);
/* Each counts from 0, and gives NULL past the last. A note mostly says what the trace lacks. */
const PtracText *ptrac_trace_mark(const PtracTrace *trace, size_t index);
const PtracText *ptrac_trace_note(const PtracTrace *trace, size_t index);

/* From the oldest record on: returns 1 and sets *record, which lasts until the next call; 0 at the
 * end; -1 on a failure. */
int ptrac_trace_next(PtracTrace *trace, const PtracRecord **record);
/* The function at that depth of the latest record's stack, 0 being its own; NULL past the last. */
const char *ptrac_trace_frame(const PtracTrace *trace, size_t depth);
void ptrac_trace_rewind(PtracTrace *trace);

/* The reason for this thread's latest failure. */
const char *ptrac_trace_error(void);

#ifdef __cplusplus
}
#endif

#endif

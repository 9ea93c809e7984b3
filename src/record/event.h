// What every source tells the recorder, before anything is named. Events of one source come in
// order of time, packed one after another. The BPF hook includes this too, so it needs no libc.
#pragma once

#include "decode/cpu.h"

#include <linux/types.h>

typedef enum {
    SAW_FAULT,        // SampleEvent: a fault began
    SAW_MAJOR_END,    // SampleEvent: the thread's latest fault was major, and has ended
    SAW_MAP,          // MapEvent
    SAW_CALL,         // CallEvent: munmap, mremap or madvise is about to run
    SAW_RETURN,       // CallEvent: mmap, mremap or brk returned
    SAW_FORK,         // ForkEvent: a new process or thread
    SAW_EXEC,         // TextEvent: the program's name
    SAW_RENAME,       // TextEvent: the thread's name
    SAW_EXIT,         // Event: a thread ended
    SAW_COMMAND,      // TextEvent: the process's command line, quoted for a shell
    SAW_CALLS_SHOWN,  // Event: from now on every mapping call of the process is reported
    SAW_CALLS_HIDDEN, // Event: and from now on not
    SAW_MAPS_LOST,    // Event: the kernel dropped some events other than faults
    SAW_NOTE,         // TextEvent: `detail` is a NoteKind; pid 0 speaks of the whole trace
    SAW_MARK,         // TextEvent
    SAW_LABEL,        // LabelEvent
    SAW_RESIDENCY,    // ResidencyEvent
    SAW_SWAPPED,      // SampleEvent: a sweep found the anonymous page in swap
    SAW_READ,         // MapEvent: see reads.h
    SAW_TICK,         // SampleEvent: of the thread's CPU clock
    SAW_SLEEP,        // Event: the thread left its CPU
    SAW_WAKE,         // Event: and is back
    SAW_TIME_PASS,    // Event: nothing else
    SAW_PAUSE,        // Event: the process is not to be recorded (`detail` 1), or is again (0)
} EventType;

typedef struct {
    __u32 size; // with all that follows; a multiple of 8
    __u16 type;
    __u16 detail;
    __u32 pid, tid;
    __u64 time; // CLOCK_MONOTONIC, in nanoseconds
} Event;

// A SampleEvent's `detail`.
enum {
    SAMPLE_IN_KERNEL = 1 << 0,
    SAMPLE_PRESENT = 1 << 1, // a page was mapped at the address
    SAMPLE_HUGE = 1 << 2,
    SAMPLE_STACK_DROPPED = 1 << 3,
};

typedef struct {
    Event event;
    __u64 address;
    Registers registers; // of user mode
    __u8 stack[];        // from registers.sp up, to the end of the event
} SampleEvent;

typedef struct {
    Event event;
    __u64 number; // SYS_*
    __u64 arguments[4];
    __s64 result;
    Registers registers; // zeros where unknown
    __u8 stack[];
} CallEvent;

typedef struct {
    Event event;
    __u64 start, end, offset;
    __u64 device, inode;
    __u64 generation; // of the inode; 0 if unknown
    __u64 traits;     // MAPPING_*
    char path[];      // as in /proc/PID/maps
} MapEvent;

typedef struct {
    Event event;
    __u32 parent_pid, parent_tid;
} ForkEvent;

typedef struct {
    Event event;
    char text[];
} TextEvent;

// The program names a range of its addresses, or with "" takes names away.
typedef struct {
    Event event;
    __u64 start, end;
    char name[];
} LabelEvent;

// A sweep found that these pages of a file have come into memory (`detail` 1) or left it (0).
typedef struct {
    Event event;
    __u64 file; // in TABLE_FILES
    __u64 first, count;
} ResidencyEvent;

// What the files of the scene share.
#pragma once

#include "src/record/page_array.h"
#include "src/record/proc.h"
#include "src/record/reads.h"
#include "src/record/residency.h"
#include "src/record/scene/scene.h"

// What /proc/PID/maps said at one time, for a process whose mapping calls are not seen.
typedef struct {
    GArray *mappings; // NULL if the process was gone
    uint64_t time, cost;
    Piece doomed; // a file mapping that had vanished by `doom_time`
    uint64_t doom_time;
} Look;

typedef struct CallSites CallSites;
typedef struct CallStack CallStack;

// One program image in one process.
typedef struct {
    pid_t pid;
    uint32_t row; // 0 if hidden
    Role role;
    GPtrArray *threads;
    AddressSpace *space;
    AddressSpace *labels; // or NULL; each piece holds a StringId in place of a mapping
    NamedProcess *named;
    PageArray pages;        // PAGE_* for each virtual page
    bool awaits_executable; // between exec and its first file mapping
    bool is_forked;         // and has neither forked nor mapped an executable since
    bool calls_shown, calls_were_hidden;
    uint64_t heap_start, executable_end;
    uint32_t executable;
    Mapping latest_anonymous; // a range known to hold anonymous pieces of these traits alone
    Look look;
    int pagemap;            // or -1
    PageArray small_blocks; // for each place of a huge page, whether it was found to hold none
    bool is_paused;
    bool is_instrumented, has_pool; // it has code that calls the hooks; and they have reached us
    CallSites *sites;               // or NULL
} Tracee;

typedef struct {
    pid_t tid;
    uint32_t row;
    Tracee *process;
    bool is_scavenger, has_stack_name;
    bool has_run;       // in user mode, since its exec
    uint32_t stack;     // the mapping named for it, or 0
    uint32_t remapping; // the mapping that its mremap is moving
    struct {
        uint64_t clock, address;
        uint32_t run; // of minor faults on successive pages, before this one
        bool is_open; // it has a record, and its end has not been seen
        bool may_be_huge;
    } fault;
    CallStack *calls; // the instrumented ones, or NULL
} Thread;

enum {
    PAGE_TOUCHED = 1 << 0,
    PAGE_PRIVATE = 1 << 1, // anonymous, or a copy of a file's page
    PAGE_SWAPPED = 1 << 2,
    PAGE_GIVEN_BACK_SHIFT = 3, // three bits of GivenBack
    PAGE_TOUCHER_SHIFT = 8,    // the low byte of the latest toucher's row, and then of its time
};

typedef struct {
    uint64_t device, inode;
} FileKey;

typedef struct {
    uint32_t row;
    int fd;                     // or -1
    uint64_t inode, generation; // as the kernel reports them for its mappings
    bool is_named;              // the namer uses the descriptor
    bool was_mapped;
    Residency residency;
    uint8_t *pages;       // CACHED_* for each page of `residency`
    AddressSpace *mapped; // the latest mapping of each of its offsets
} KnownFile;

enum { CACHED = 1 << 0, CACHED_FAULTED = 1 << 1, CACHED_EVICTED = 1 << 2 };

struct Scene {
    Tables *tables;
    Namer *namer;
    Store *store;
    Reads *reads;
    Source *advised;
    SupervisorOptions level;
    uint64_t origin, now; // `now` is the latest event's clock in the trace
    unsigned page_shift;
    GHashTable *processes, *threads; // by pid and by tid
    Thread *recent_thread;
    GArray *first_tasks;      // of each row of TABLE_PROCESSES
    GPtrArray *files;         // KnownFile by row
    GPtrArray *swept;         // those of them that sweeps look at
    GHashTable *files_by_key; // the latest row of each FileKey
    GHashTable *evicted;      // FileKey to a GBytes of CACHED for each page after eviction
    GHashTable *noted;        // the StringId of each note
    FileKey own_executable;
    uint32_t command_row; // the process that the user named
    SceneCounts counts;
    StepLog *steps;    // or NULL
    IdMap call_stacks; // by the caller's frame and the function
    IdMap grafts;      // by the call's stack and the unwound one
};

static inline const Mapping *scene_mapping(const Scene *scene, uint32_t id) {
    return tables_mapping(scene->tables, id);
}

static inline uint64_t page_start(const Scene *scene, uint64_t address) {
    return address >> scene->page_shift << scene->page_shift;
}

static inline uint64_t page_end(const Scene *scene, uint64_t address) {
    return page_start(scene, address + (1ULL << scene->page_shift) - 1);
}

static inline void scene_move_to(Scene *scene, uint64_t time) {
    scene->now = MAX(scene->now, MAX(time, scene->origin) - scene->origin);
}

static inline bool is_recorded(const Thread *thread) {
    return thread->row && thread->process->role == ROLE_TRACED && !thread->process->is_paused;
}

// processes.c
Thread *find_thread(const Scene *scene, pid_t tid);
void scene_thread_free(Thread *thread);
Tracee *find_process(const Scene *scene, pid_t pid);
// Takes in a thread or process that it does not know.
Thread *thread_of(Scene *scene, const Event *event);
void tracee_free(Tracee *process);
// Opened when first wanted; -1 once the process is gone.
int tracee_pagemap(Tracee *process);
void tracee_hide(Scene *scene, Tracee *process);
void on_fork(Scene *scene, const ForkEvent *fork);
void on_exec(Scene *scene, const TextEvent *exec);
void on_rename(Scene *scene, const TextEvent *rename);
void on_command(Scene *scene, const TextEvent *command);
void on_exit_of_thread(Scene *scene, const Event *event);

// mappings.c
// What the kernel says of a mapping, in a MapEvent or in /proc.
typedef struct {
    uint64_t start, end, offset;
    FileKey key;
    uint64_t generation;
    uint32_t traits;
    const char *path;
} Sighting;

Sighting sighting_in_proc(const ProcMapping *seen);
void map_sighting(Scene *scene, Tracee *process, Sighting sighting);
void map_from_proc(Scene *scene, Tracee *process);
// Gives the range this meaning, and returns the row. `name` NULL keeps mapping.region.
uint32_t map_range(Scene *scene, Tracee *process, Mapping mapping, const char *name, Space space);
void unmap_range(Scene *scene, Tracee *process, uint64_t start, uint64_t end, GivenBack how);
void give_back(Scene *scene, Tracee *process, uint64_t start, uint64_t end, GivenBack how);
void name_thread_stack(Scene *scene, Thread *thread, uint64_t sp);
void unname_thread_stack(Scene *scene, Thread *thread);
void on_map(Scene *scene, const MapEvent *map);
// A copy of the mapping, narrowed or widened to that range.
Mapping part_of(const Scene *scene, uint32_t id, uint64_t start, uint64_t end);
Space anonymous_space(uint32_t traits);
Space mapping_space(const Scene *scene, uint32_t mapping);

// calls.c
void on_call(Scene *scene, const CallEvent *call);
void on_return(Scene *scene, const CallEvent *call);

// inference.c
// The mapping of a fault's address; adds FLAG_INFERRED if that is only the likeliest one.
uint32_t mapping_of_fault(Scene *scene, Thread *thread, const SampleEvent *fault, uint32_t *flags);
// Whether a new anonymous mapping is the heap's first piece, which the kernel does not name.
bool begins_heap(Tracee *process, Mapping *mapping);

// labels.c
void on_label(Scene *scene, const LabelEvent *label);
void labels_remove(Tracee *process, uint64_t start, uint64_t end);
// The mapping, under the name that the program gave to that byte, or to any byte of that page.
uint32_t labelled_address(Scene *scene, Tracee *process, uint32_t mapping, uint64_t address);
uint32_t labelled_page(Scene *scene, uint32_t process_row, uint32_t mapping, uint64_t page);

// faults.c
// Whether the page is one of those that the recording watches.
bool is_in_sample(const Scene *scene, const Mapping *mapping, uint64_t address);
NamedStack name_stack(Scene *scene, const Thread *thread, const SampleEvent *sample);
// Flags the thread's latest fault, which must have ended, if it got a huge page.
void check_page_size(Scene *scene, Thread *thread);
void on_fault(Scene *scene, const SampleEvent *fault);
void on_major_end(Scene *scene, const SampleEvent *end);

// ticks.c
void on_tick(Scene *scene, const SampleEvent *tick);

// steps.c
// Records the entries and exits that came before the event.
void take_steps(Scene *scene, const Event *next);
void inherit_calls(const Scene *scene, Thread *child, const Thread *parent);
void leave_all_calls(Scene *scene, const Thread *thread);
void call_sites_free(CallSites *sites);
void call_stack_free(CallStack *stack);

// call_states.c
void on_switch(Scene *scene, const Event *event);
void on_pause(Scene *scene, const Event *event);

// call_grafts.c
// Puts an unwound stack under the instrumented call that the thread is in.
uint32_t stack_within_calls(Scene *scene, const Thread *thread, uint32_t stack, uint64_t sp);

// call_gaps.c
// For a process that is ending.
void note_missing_calls(Scene *scene, const Tracee *process);
void finish_calls(Scene *scene);

// files.c
KnownFile *file_of(Scene *scene, pid_t pid, const Sighting *sighting);
// Closes the descriptor, and gives -1, if more than this share of all that we may have is in use.
int keep_if_spare(int fd, double share);
// Closes the file, unless sweeps or the namer need it.
void file_let_go(KnownFile *file);
void known_file_free(KnownFile *file);
GHashTable *file_keys_new(GDestroyNotify free_value);

// sweeps.c
void sweeps_watch(Scene *scene, KnownFile *file, uint32_t id);
void sweeps_stop(KnownFile *file);
void on_residency(Scene *scene, const ResidencyEvent *change);
void on_swapped(Scene *scene, const SampleEvent *swapped);

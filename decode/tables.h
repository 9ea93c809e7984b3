// What a trace knows besides its records: tables of integer rows that refer to each other by id.
//
// The recorder fills them, the writer stores what changed, and the reader rebuilds them with every
// id checked, so users of a Tables index without checks of their own. Row 0 of each table is all
// zeros and means "none"; string 0 is "". A row pointer lasts until the next row is added.
//
// To store something new, append a field or a table here and in schema.c. Older traces read as 0.
#pragma once

#include "decode/idmap.h"
#include "decode/record.h"

#include <glib.h>

typedef uint32_t StringId;
enum { MAX_STRING_LENGTH = 1 << 16 }; // longer strings are cut

// One row, at id 0.
typedef struct {
    uint32_t level;     // Level
    uint32_t stacks;    // StackMode
    uint32_t page_size; // bytes, a power of two
    uint32_t traits;    // TRAIT_*
    StringId sources;   // the hooks in use, for people: "bpf, mincore, userfaultfd"
    StringId command;   // what was traced, quoted for a shell
    StringId options;   // the recording options, quoted for a shell
    StringId directory; // where the command ran
    uint64_t started;   // wall clock at time 0, in nanoseconds since 1970
    uint64_t elapsed;   // nanoseconds recorded so far
    uint64_t lost;      // records that the kernel made and the recorder missed
    uint64_t overwritten;
    uint64_t stacks_dropped;
    uint64_t window;        // pages, at LEVEL_REFERENCES
    uint64_t sample_one_in; // 0, or N where one page in N was watched
    uint64_t usage_minor;   // getrusage's counts, with TRAIT_USAGE
    uint64_t usage_major;
    uint32_t exit_status;  // as a shell reports it, with TRAIT_USAGE
    uint32_t readahead_kb; // of the disk that holds the program; 0 if unknown
    uint64_t tick_period;  // nanoseconds of CPU time for each EVENT_SAMPLE; 0 if not profiled
    uint64_t hook_cost;    // picoseconds that recording adds to each EVENT_ENTER and EVENT_EXIT
    uint64_t hook_error;   // how far that may be off, in picoseconds
} Info;

enum {
    TRAIT_USAGE = 1 << 0,         // the command was run to its end, and its usage is known
    TRAIT_KERNEL_FAULTS = 1 << 1, // faults inside system calls were recorded
    TRAIT_EXACT_MAPS = 1 << 2,    // every munmap, mremap, brk and madvise was seen
    TRAIT_COLD = 1 << 3,          // the program's files were evicted first, and that was verified
    TRAIT_ANON_REUSE = 1 << 4,    // re-use of anonymous pages was watched
    TRAIT_SWEEPS_ONLY = 1 << 5,   // no fault events: times are approximate, functions unknown
    TRAIT_NO_CLOCK = 1 << 6,      // imported without times: a record's time is its serial
    TRAIT_READS = 1 << 7,         // read() and its kin were watched: see Read
    TRAIT_CALLS = 1 << 8,         // instrumented functions were followed
};

// One program image in one process: fork and exec each begin a row. A row with pid 0 is void.
typedef struct {
    uint32_t pid;
    uint32_t parent; // the row that forked or, with the same pid, executed this one
    StringId name;
    StringId command; // quoted for a shell; the executable's path if the process was too brief
    uint64_t start, end;
} Process;

typedef struct {
    uint32_t process;
    uint32_t tid;
    StringId name;
} Task;

typedef struct {
    StringId path;     // as the traced process saw it
    StringId build_id; // hexadecimal
    uint32_t traits;   // FILE_*
    uint64_t size;
    uint64_t modified; // nanoseconds since 1970
    uint64_t resident; // pages in memory when first seen, with FILE_SWEPT
    uint64_t read_in;  // pages that sweeps saw come into memory, faulted on or not
} File;

enum {
    FILE_SWEPT = 1 << 0,   // residency is known; without this it is "unknown"
    FILE_EVICTED = 1 << 1, // named by --cold or --evict
};

typedef struct {
    StringId name;
    uint32_t space; // Space
} Region;

// A range of addresses with one meaning. Records name their mapping, so time is already resolved.
typedef struct {
    uint32_t process; // the one that made it; children share the row after fork
    uint32_t region;
    uint32_t file;    // what backs it, or 0
    uint32_t image;   // the ELF file loaded here: `file`, or the owner of a bss
    uint32_t traits;  // MAPPING_*
    uint32_t creator; // the stack of the call that mapped it, where known
    uint64_t start, end;
    uint64_t offset; // of `start`, into the file or into the mapping as first made
    uint64_t bias;   // address minus ELF virtual address, with `image`
} Mapping;

enum {
    MAPPING_READ = 1 << 0, // the first three equal PROT_*
    MAPPING_WRITE = 1 << 1,
    MAPPING_EXEC = 1 << 2,
    MAPPING_SHARED = 1 << 3,
    MAPPING_INFERRED = 1 << 4,
    MAPPING_HUGE = 1 << 5,
};

typedef struct {
    StringId name;    // bare and demangled; "libfoo.so+0x1a40" where there is no symbol
    uint32_t file;    // 0 for JIT code
    uint32_t traits;  // FUNCTION_*
    uint64_t address; // ELF virtual address of its start; the address itself for JIT code
} Function;

enum {
    FUNCTION_RUNTIME = 1 << 0, // libc or a language runtime: blame passes to its caller
    FUNCTION_SCAVENGER = 1 << 1,
};

// A node of the call tree, the same in every process.
typedef struct {
    uint32_t outer; // the calling frame, always a lower id
    uint32_t function;
    uint32_t offset; // of the instruction, or of the return address, into the function
} Frame;

typedef struct {
    uint32_t frame; // the innermost: the faulting instruction
    uint64_t bias;  // of that instruction's file in this process
} Stack;

// The name of a data address.
typedef struct {
    StringId section;
    StringId variable;
} Datum;

typedef struct {
    StringId name;
    uint64_t time;
} Mark;

// Something that the trace lacks, or that its reader should know.
typedef struct {
    uint32_t kind; // NoteKind
    uint32_t process;
    StringId text; // a whole sentence without its full stop
    uint64_t time;
} Note;

typedef enum {
    NOTE_REMARK,     // explains, and nothing is missing
    NOTE_UNWATCHED,  // some memory or process was not watched at the trace's level
    NOTE_INCOMPLETE, // records or names are missing
    NOTE_KIND_COUNT,
} NoteKind;

// What was learnt of a fault after its record was stored. The reader applies these itself.
typedef struct {
    uint32_t task;
    uint32_t flags;
    uint64_t time, duration;
} Amendment;

enum { MAX_PAGES = INT32_MAX };

// Dense from 0, with no "none" row: see trace_pages().
typedef struct {
    uint32_t mapping; // where it was first seen
    uint32_t is_private;
    uint64_t number; // virtual page if private, else page of the file
} Page;

// Whole pages of a file that a system call read, at least one of them for the first time.
typedef struct {
    uint32_t process;
    uint32_t file;
    uint64_t offset, size; // bytes
    uint64_t time;
} Read;

// Private pages in a row that a process gave back. Stored only with TRAIT_ANON_REUSE.
typedef struct {
    uint32_t process;
    uint32_t count; // at most MAX_RELEASE
    uint64_t first; // virtual page
    uint64_t time;  // never falls
} Release;

enum { MAX_RELEASE = 64 };

// X(TABLE, Row, accessor), in the order of their numbers in the file.
#define FOR_EACH_TABLE(X)                                                                          \
    X(INFO, Info, info_row)                                                                        \
    X(PROCESSES, Process, process)                                                                 \
    X(TASKS, Task, task)                                                                           \
    X(FILES, File, file)                                                                           \
    X(REGIONS, Region, region)                                                                     \
    X(FUNCTIONS, Function, function)                                                               \
    X(FRAMES, Frame, frame)                                                                        \
    X(STACKS, Stack, stack)                                                                        \
    X(MAPPINGS, Mapping, mapping)                                                                  \
    X(DATA, Datum, datum)                                                                          \
    X(MARKS, Mark, mark)                                                                           \
    X(NOTES, Note, note)                                                                           \
    X(AMENDMENTS, Amendment, amendment)                                                            \
    X(PAGES, Page, page)                                                                           \
    X(READS, Read, read)                                                                           \
    X(RELEASES, Release, release)

#define TABLE_ID(TABLE, Row, accessor) TABLE_##TABLE,
typedef enum { FOR_EACH_TABLE(TABLE_ID) TABLE_COUNT } TableId;
#undef TABLE_ID

typedef struct {
    GArray *rows[TABLE_COUNT];
    GPtrArray *strings;
    GArray *changed[TABLE_COUNT]; // ids that tables_change() gave out since the last write
    IdMap interned[TABLE_COUNT];
    GHashTable *string_ids;
    GStringChunk *text;
} Tables;

Tables *tables_new(void);
void tables_free(Tables *tables);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Tables, tables_free)

// Each returns the row's id. Interning returns an equal row that was interned before, if any.
uint32_t tables_add(Tables *tables, TableId table, const void *row);
uint32_t tables_intern(Tables *tables, TableId table, const void *row);
StringId tables_intern_string(Tables *tables, const char *text);
uint32_t tables_intern_region(Tables *tables, const char *name, Space space);
// Gives a row to alter; the writer stores it again.
void *tables_change(Tables *tables, TableId table, uint32_t id);

void *tables_row(const Tables *tables, TableId table, uint32_t id);
// tables_process(tables, id), tables_mapping(tables, id) and so on.
#define TABLE_ACCESSOR(TABLE, Row, accessor)                                                       \
    static inline const Row *tables_##accessor(const Tables *tables, uint32_t id) {                \
        return &g_array_index(tables->rows[TABLE_##TABLE], Row, id);                               \
    }
FOR_EACH_TABLE(TABLE_ACCESSOR)
#undef TABLE_ACCESSOR

static inline uint32_t tables_count(const Tables *tables, TableId table) {
    return tables->rows[table]->len;
}

static inline const Info *tables_info(const Tables *tables) {
    return tables_info_row(tables, 0);
}

// Any bytes but NUL, straight from the traced program: escape them on the way out.
static inline const char *tables_string(const Tables *tables, StringId id) {
    return tables->strings->pdata[id];
}

// The function that holds a stack's instruction, and the one to blame for it.
uint32_t tables_stack_function(const Tables *tables, uint32_t stack);
uint32_t tables_stack_caller(const Tables *tables, uint32_t stack);
uint64_t tables_stack_pc(const Tables *tables, uint32_t stack);

// Bytes into the file or mapping.
static inline uint64_t mapping_offset_of(const Mapping *mapping, uint64_t address) {
    return address - mapping->start + mapping->offset;
}

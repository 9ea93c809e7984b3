// Gives names to code and data while their files are at hand, and keeps them in the trace's tables.
// One thread uses it. It reads files without mapping them or setting off readahead, so that the
// traced program's paging stays its own.
#pragma once

#include "decode/address_space.h"
#include "decode/cpu.h"
#include "decode/tables.h"

#include <sys/types.h>

typedef struct Namer Namer;
// The namer's view of one program image in one process.
typedef struct NamedProcess NamedProcess;

// `scavengers` are the user's globs, ending with NULL, or NULL.
Namer *namer_new(Tables *tables, StackMode mode, char *const *scavengers);
void namer_free(Namer *namer);

// Introduces a row of TABLE_FILES, which need not be ELF, and sets its build id. The descriptor
// stays the caller's, and open until namer_free(), if this returns true; false means that the namer
// has no use for the file. `pid` maps it, and its root is where debug files are sought.
bool namer_add_file(Namer *namer, uint32_t file, int fd, pid_t pid);
// Reads now all that the namer may want of the file, which is about to be evicted.
void namer_preload(Namer *namer, uint32_t file);

// `space` stays the caller's, who says when its executable mappings have changed.
NamedProcess *namer_process_begin(Namer *namer, pid_t pid, AddressSpace *space);
void namer_code_changed(NamedProcess *process);
void namer_process_end(NamedProcess *process);

// For a private mapping about to enter the address space, with `file` (0 if anonymous), `traits`,
// `start`, `end` and `offset` set. If it starts in a loaded ELF image, sets `image` and `bias` and
// returns SPACE_TEXT, RODATA, DATA or BSS; a bss gets its file-relative `offset`, and `end` is
// lowered to where the bss ends. Otherwise returns SPACE_FILE or SPACE_ANON.
Space namer_place(NamedProcess *process, Mapping *mapping);

typedef struct {
    uint32_t stack;      // in TABLE_STACKS
    uint32_t bytes_used; // of the copy, or more if it was too short; 0 if this instruction never
                         // needs one
    bool cut_short;      // the copy ended before a frame that the mode asks for
    bool scavenger;      // a collector's function is on the stack
} NamedStack;

// Names the instruction, and as many of its callers as the mode asks for and the copy holds.
// `copy` is the stack from registers->sp up, and may be empty. Runs for every record.
NamedStack namer_stack(NamedProcess *process, const Registers *registers, const uint8_t *copy,
                       size_t size);

// A place at which an instrumented function announces its entry.
typedef struct {
    uint32_t function;
    StringId host;   // the name of the function whose code that is: another, if it was inlined
    uint64_t bias;   // as in a Stack
    int32_t to_base; // from sp, or from bp, to the end of the host's frame
    bool is_from_bp;
    bool is_exact; // otherwise the base lies somewhere within that frame
} NamedEntry;

// `site` is the hook's return address, or 0 if unknown.
NamedEntry namer_entry(NamedProcess *process, uint64_t function, uint64_t site);
// Whether the file was built to announce its entries.
bool namer_is_instrumented(Namer *namer, uint32_t file, bool is_executable);
// Changes whenever the process's code does.
uint64_t namer_epoch(const NamedProcess *process);

// Whether a thread of this name belongs to a collector.
bool namer_is_scavenger_thread(const Namer *namer, const char *name);

// The row of TABLE_DATA for an address in a mapping that has an `image`, or 0.
uint32_t namer_datum(Namer *namer, const Mapping *mapping, uint64_t address);

// Fills in names that have become known since, such as a JIT's. Runs before each write.
void namer_catch_up(Namer *namer);

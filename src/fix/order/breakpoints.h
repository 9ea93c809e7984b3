// A one-shot breakpoint on each function of a binary, in each process that maps it.
#pragma once

#include "decode/address_space.h"
#include "src/fix/order/binary.h"

// What all processes have in common.
typedef struct Breakpoints Breakpoints;

// Where one process has the binary's code.
typedef struct {
    int memory; // /proc/PID/mem, or -1
    AddressSpace *places;
} Code;

Breakpoints *breakpoints_new(const Binary *binary, GError **error);
void breakpoints_free(Breakpoints *breakpoints);

// For a process that is new, or has a new program. `parent` is what it was forked from, or NULL.
Code code_open(pid_t pid, const Code *parent);
void code_close(Code *code);

// Whether the process's descriptor may be of the binary.
bool breakpoints_are_for(const Breakpoints *breakpoints, pid_t tid, int fd);
// Notes where a process has the binary mapped, with breakpoints that it inherited.
void breakpoints_locate(Breakpoints *breakpoints, Code *code, pid_t tid);
// Plants them wherever the process has the binary mapped within the range.
bool breakpoints_plant(Breakpoints *breakpoints, Code *code, pid_t tid, uint64_t start,
                       uint64_t end);
// Safe while the process runs, but a thread may have hit one just before.
void breakpoints_remove_all(const Breakpoints *breakpoints, const Code *code);

// The entry whose breakpoint is or was at the address, or -1.
int64_t breakpoints_find(const Breakpoints *breakpoints, const Code *code, uint64_t address);
// Removes it, and plants it nowhere again. Returns whether this is its first hit in any process.
bool breakpoints_take(Breakpoints *breakpoints, const Code *code, uint32_t entry, uint64_t address);

#include "decode/record.h"

#include <stddef.h>

const char *const event_names[] = {"in", "out", "sample", "enter", "exit", "sleep", "wake", NULL};
const char *const flag_names[] = {"OUT",  "ASYN",  "TRAN", "SCAV", "SWCH", "MAJ",
                                  "EXEC", "WRITE", "KERN", "REF",  "HUGE", NULL};
const char *const space_names[] = {"anon",  "text", "rodata", "data", "bss",    "heap",
                                   "stack", "file", "shared", "jit",  "kernel", NULL};
const char *const level_names[] = {"faults", "touches", "references", "imported", NULL};
const char *const stack_mode_names[] = {"none", "caller", "full", NULL};

// Source lines for a trace's stacks, looked up after recording in the binaries and debug files of
// this machine. A file counts only if its build id is the recorded one or, where none was
// recorded, its size and time are.
#pragma once

#include "decode/tables.h"

typedef struct Lines Lines;

typedef struct {
    const char *path; // NULL if unknown; any bytes but NUL; lasts as long as the Lines
    uint32_t line;
} SourceLine;

// The tables must outlive it, and may grow meanwhile. Files are opened when first asked about.
Lines *lines_new(const Tables *tables);
void lines_free(Lines *lines);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Lines, lines_free)

// The line of the stack's instruction, and the line in its tables_stack_caller(). Where code was
// inlined from a system header, each gives the line that called it. Answers are remembered.
SourceLine lines_of_instruction(Lines *lines, uint32_t stack);
SourceLine lines_of_caller(Lines *lines, uint32_t stack);

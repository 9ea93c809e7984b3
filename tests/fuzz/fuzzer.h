// One libFuzzer program for every reader of files that others may have written. FUZZ_TARGET picks
// the reader: trace, prefetch, perf-map, or an importer's name. scripts/fuzz builds and runs it.
#pragma once

#include "src/report/report.h"

// libFuzzer's own changes to a string of bytes. Returns its new size.
size_t LLVMFuzzerMutate(uint8_t *bytes, size_t size, size_t room);
// The same for a trace, whose checksums and compression would stop those changes at the door.
size_t mutate_trace(uint8_t *bytes, size_t size, size_t room, unsigned seed);

// Opens the trace and runs one of the things that read traces. `seed` picks it and its options.
void use_trace(const char *path, uint32_t seed);
// One of those. Its header and the listing's each have a type called Part.
void use_diff(Query *query, Output *output);

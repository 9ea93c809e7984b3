// Finds the symbols and debug information that were split off from a file.
#pragma once

#include "decode/elf/file.h"

// Opens a regular file for reading, or returns -1. `root` is a folder's descriptor; symbolic links
// cannot lead out of it. Devices and pipes are never opened.
int open_regular_in_root(int root, const char *path);

// Looks by build id and then by .gnu_debuglink, under the root of process `pid` (unless 0) and
// then under ours. Only a file with the same build id or, without one, the link's checksum will do.
// `file` is NULL if the original is gone. `path` is where it lay.
ElfFile *debug_file_find(ElfFile *file, const char *path, const char *build_id, pid_t pid);
// The compressed symbol table in .gnu_debugdata ("MiniDebugInfo"), or NULL.
ElfFile *debug_file_embedded(ElfFile *file);

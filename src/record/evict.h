// Empties the page cache of chosen files before a recording, and checks that it worked.
#pragma once

#include "src/record/scene/scene.h"

// Evicts the executable `program` with its libraries, unless that is NULL, and each of `paths`:
// a file, a folder, or a trace, which stands for all the files that it used. What stayed in memory
// or cannot be checked becomes a note. Sets TRAIT_COLD if the program is known to be cold.
bool evict_files(Scene *scene, Tables *tables, const char *program, char *const *paths,
                 GError **error);

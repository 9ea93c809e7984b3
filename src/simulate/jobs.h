// Runs the independent passes of a sweep on all cores, as one stretch of progress.
#pragma once

#include "decode/error.h"

unsigned usable_cores(void);

typedef bool Job(void *shared, unsigned index, GError **error);

// Runs the job once for each index below `count`, or until one fails.
bool jobs_run(unsigned count, Job *job, void *shared, GError **error);

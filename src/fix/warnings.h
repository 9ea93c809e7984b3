#pragma once

#include "decode/trace.h"

// The sentences of a trace's heading that say what it lacks, for a command that reads several.
GPtrArray *heading_warnings(const Trace *trace);

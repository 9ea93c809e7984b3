// What the kernel allows of perf events, and what would make it allow more.
#pragma once

#include "decode/error.h"

// The largest power of two within `share` of what each CPU's rings may lock, and within `most`.
size_t perf_ring_budget(double share, size_t most);
// For the errno of a failed perf_event_open(). Returns false.
bool perf_explain_refusal(bool is_for_process, GError **error);

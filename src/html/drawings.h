// The data behind the page's drawings. Each appends one JSON value, of a size that is bounded
// whatever the trace; page/types.d.ts describes them. `thrift` divides that bound.
#pragma once

#include "src/report/report.h"

typedef bool Drawing(const Query *query, unsigned thrift, GString *json, GError **error);

Drawing timeline_data, flame_data, file_map_data;

// Appends a name as a JSON string, without the middle of a very long one.
void append_name(GString *json, const char *name);
// Ends an array whose elements were each followed by a comma.
void close_array(GString *json);

// Writes a trace in another tool's format. A format is one file, to_NAME.c, with a descriptor that
// it adds with REGISTER(exporters, descriptor).
#pragma once

#include "src/report/report.h"

#include <stdio.h>

typedef struct {
    Kind kind;
    bool is_binary;
    // The caller checks the stream for errors.
    bool (*write)(const Query *query, FILE *stream, GError **error);
} Exporter;

const Exporter *exporter_at(size_t index);

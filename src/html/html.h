// The trace as one page that needs nothing else. The page's own code is in page/.
#pragma once

#include "src/report/report.h"

// The caller checks the stream for errors. The query's `top` is not used.
bool html_write(const Query *query, FILE *stream, GError **error);

// A few ranked things to change, each with its evidence and its predicted gain.
#pragma once

#include "src/report/report.h"

// In CSV and JSON it writes the table "advice", which is empty for a healthy program and for an
// imported trace. Prose names the kinds of advice that the trace's level cannot support.
bool advice_write(const Query *query, Output *output, GError **error);

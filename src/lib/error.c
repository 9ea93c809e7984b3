#include "src/lib/error.h"

#include "ptrac/ptrac.h"

#include <stdarg.h>
#include <stdio.h>

static _Thread_local char reason[MAX_ERROR];

int refuse(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    return -1;
}

const char *ptrac_error(void) {
    return reason;
}

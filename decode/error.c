#include "decode/error.h"

#include <errno.h>

static GQuark domain(void) {
    return g_quark_from_static_string("ptrace");
}

bool fail(GError **error, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_propagate_error(error, g_error_new_valist(domain(), 0, format, arguments));
    va_end(arguments);
    return false;
}

bool fail_errno(GError **error, const char *format, ...) {
    int cause = errno;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *what = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_set_error(error, domain(), cause, "%s: %s", what, g_strerror(cause));
    errno = cause;
    return false;
}

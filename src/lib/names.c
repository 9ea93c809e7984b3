// The names that a program gives to moments and to memory.
#include "ptrac/ptrac.h"
#include "src/lib/error.h"
#include "src/lib/recorders.h"

#include <string.h>

// Far above any program's addresses, and far enough below the top for rounding up to a page.
static const uint64_t ADDRESS_LIMIT = 1ULL << 63;

static int check_name(const char *name) {
    if (name && *name && strnlen(name, MAX_NAME + 1) <= MAX_NAME)
        return 0;
    return refuse("a name must have 1 to %d bytes", MAX_NAME);
}

int ptrac_mark(const char *name) {
    return check_name(name) ? -1 : ask_recorders((Head){ASK_OWN_MARK}, name);
}

int ptrac_name_region(const void *start, size_t size, const char *name) {
    uint64_t first = (uintptr_t)start;
    if (first >= ADDRESS_LIMIT || size > ADDRESS_LIMIT - first)
        return refuse("%zu bytes at %p reach beyond the address space", size, start);
    if (name && check_name(name))
        return -1;
    return ask_recorders((Head){ASK_LABEL, {first, first + size}}, name ? name : "");
}

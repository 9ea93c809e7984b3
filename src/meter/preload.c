#include "src/meter/preload.h"

#include "src/shared/step_pool.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define LIBRARY "libptrac.so.1"

// Beside the executable in the build, and in a library folder near it once installed.
static char *find_library(GError **error) {
    static const char *const folders[] = {".", "../lib", "../lib64", "../lib/x86_64-linux-gnu"};
    g_autofree char *program = g_file_read_link("/proc/self/exe", error);
    if (!program)
        return NULL;
    g_autofree char *home = g_path_get_dirname(program);
    for (size_t i = 0; i < G_N_ELEMENTS(folders); i++) {
        g_autofree char *path = g_build_filename(folders[i], LIBRARY, NULL);
        g_autofree char *whole = g_canonicalize_filename(path, home);
        if (!access(whole, R_OK))
            return g_steal_pointer(&whole);
    }
    fail(error, "--calls needs " LIBRARY " in %s or %s/../lib; 'make install' puts it there", home,
         home);
    return NULL;
}

static void append_to_list(const char *variable, const char *item) {
    const char *list = getenv(variable);
    g_autofree char *longer = list && *list ? g_strconcat(list, ":", item, NULL) : g_strdup(item);
    setenv(variable, longer, true);
}

bool preload_hooks(const char *pool, GError **error) {
    g_autofree char *library = find_library(error);
    if (!library)
        return false;
    if (strpbrk(library, " :"))
        return fail(error,
                    "%s cannot be preloaded, because its path has a space or a colon; "
                    "install ptrace elsewhere",
                    library);
    append_to_list("LD_PRELOAD", library);
    // Otherwise AddressSanitizer refuses to start when a library is loaded before its own.
    append_to_list("ASAN_OPTIONS", "verify_asan_link_order=0");
    setenv(STEP_POOL_VARIABLE, pool, true);
    return true;
}

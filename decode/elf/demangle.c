#include "decode/elf/demangle.h"

#include <glib.h>
#include <setjmp.h>
#include <stdbool.h>
#include <string.h>

#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

// Back-references let a short symbol expand exponentially.
enum { MAX_NAME_BYTES = 1 << 14 };

typedef int Demangler(const char *symbol, int options, demangle_callbackref append, void *output);

typedef struct {
    char text[MAX_NAME_BYTES];
    size_t length;
    jmp_buf too_long;
} Output;

static void append(const char *text, size_t length, void *opaque) {
    Output *output = opaque;
    if (length > sizeof output->text - output->length)
        longjmp(output->too_long, 1);
    memcpy(output->text + output->length, text, length);
    output->length += length;
}

static char *try_demangler(Demangler *demangler, const char *symbol) {
    Output output;
    output.length = 0;
    if (setjmp(output.too_long))
        return NULL;
    return demangler(symbol, DMGL_NO_OPTS, append, &output) ? g_strndup(output.text, output.length)
                                                            : NULL;
}

static void cut_at(char *text, const char *suffix) {
    char *found = *text ? strstr(text + 1, suffix) : NULL;
    if (found)
        *found = 0;
}

// gcc numbers a function's static variables: "buffer.3".
static void cut_number(char *text) {
    char *dot = strchr(text, '.');
    if (dot && dot > text && dot[1] && !dot[1 + strspn(dot + 1, G_CSET_DIGITS)])
        *dot = 0;
}

static char *found_as(Language found, Language *language, char *name) {
    if (language)
        *language = found;
    return name;
}

char *demangle(const char *symbol, Language *language) {
    static const char *const suffixes[] = {"@",          ".cold",  ".part.",     ".isra.",
                                           ".constprop", ".llvm.", ".lto_priv.", ".localalias"};
    g_autofree char *bare = g_strndup(symbol, strnlen(symbol, MAX_NAME_BYTES));
    for (size_t i = 0; i < G_N_ELEMENTS(suffixes); i++)
        cut_at(bare, suffixes[i]);
    // Rust goes first: its older symbols are valid C++ too.
    char *name = try_demangler(rust_demangle_callback, bare);
    if (name)
        return found_as(LANGUAGE_RUST, language, name);
    name = try_demangler(cplus_demangle_v3_callback, bare);
    if (name)
        return found_as(LANGUAGE_CXX, language, name);
    cut_number(bare);
    return found_as(LANGUAGE_C, language, g_steal_pointer(&bare));
}

#include "decode/elf/runtime.h"

#include "decode/elf/globs.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <gnu/lib-names.h>
#include <link.h>
#include <string.h>

bool runtime_is_loader(const char *name) {
    return globs_match(GLOBS("ld-linux*.so*", "ld-[0-9]*.so", "ld.so*"), name);
}

bool runtime_is_library(const char *name) {
    static const char *const libraries[] = {
        "libc",        "libm",     "libmvec",     "libpthread",   "libdl",     "librt",
        "libstdc++",   "libc++",   "libc++abi",   "libgcc_s",     "libunwind", "libatomic",
        "libjemalloc", "libgc",    "libmimalloc", "libtbbmalloc", "libasan",   "libtsan",
        "liblsan",     "libubsan", "libgfortran",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(libraries); i++) {
        size_t length = strlen(libraries[i]);
        if (!strncmp(name, libraries[i], length) &&
            globs_match(GLOBS(".so", ".so.*", "-[0-9]*.so*"), name + length))
            return true;
    }
    return runtime_is_loader(name) ||
           globs_match(GLOBS("ld-musl-*.so*", "libc.musl-*.so*", "libtcmalloc*.so*",
                             "libstd-????????????????.so", "\\[vdso]"),
                       name);
}

static bool is_c_runtime(const char *name) {
    return globs_match(GLOBS("malloc", "calloc", "realloc", "free", "posix_memalign",
                             "aligned_alloc", "memalign", "memset", "memcpy", "memmove", "_start",
                             "_dl_relocate_static_pie", "_init", "_fini", "frame_dummy",
                             "register_tm_clones", "deregister_tm_clones", "__do_global_dtors_aux",
                             "__libc_csu_*", "__cxa_*", "__gxx_personality_*", "_Unwind_*",
                             "__rust_*", "__rdl_*", "__rg_*", "__asan_*", "__interceptor_*"),
                       name);
}

// The wrappers that a thread or a std::function is called through hold the user's code, inlined.
static bool is_cxx_runtime(const char *name) {
    return globs_match(GLOBS("std::*", "__gnu_cxx::*", "__cxxabiv1::*", "operator new*",
                             "operator delete*", "tcmalloc::*", "__sanitizer::*", "__asan::*"),
                       name) &&
           !globs_match(GLOBS("std::_Function_handler<*::_M_invoke", "std::thread::*::_M_run",
                              "std::*::__function::__func<*", "std::*::__thread_proxy*"),
                        name);
}

static bool is_rust_library_path(const char *path) {
    return globs_match(GLOBS("std::*", "core::*", "alloc::*", "hashbrown::*", "__rustc::*"), path);
}

// In "<Type as Trait>::method", the code is the user's if either the type or the trait is.
static bool is_rust_runtime(const char *name) {
    if (globs_match(GLOBS("core::ops::function::*", "*__rust_begin_short_backtrace*"), name))
        return false;
    if (*name != '<')
        return is_rust_library_path(name);
    const char *type = name + strspn(name, "<&*[("), *trait = strstr(name, " as ");
    if (g_str_has_prefix(type, "mut "))
        type += strlen("mut ");
    bool is_primitive = type[strcspn(type, ":<> ")] != ':';
    return (is_primitive || is_rust_library_path(type)) &&
           (!trait || is_rust_library_path(trait + strlen(" as ")));
}

// Only the runtime's assembly has names without a package.
static bool is_go_runtime(const char *name) {
    return !strchr(name, '.') ||
           globs_match(GLOBS("runtime.*", "runtime/internal/*", "internal/runtime/*",
                             "internal/bytealg.*", "syscall.*"),
                       name);
}

bool runtime_is_function(const char *name, Language language) {
    static bool (*const tests[])(const char *) = {
        [LANGUAGE_C] = is_c_runtime,
        [LANGUAGE_CXX] = is_cxx_runtime,
        [LANGUAGE_RUST] = is_rust_runtime,
        [LANGUAGE_GO] = is_go_runtime,
    };
    return tests[language](name);
}

static void *own_libc(void) {
    static void *handle;
    if (!handle)
        handle = dlopen(LIBC_SO, RTLD_LAZY | RTLD_NOLOAD);
    return handle;
}

static bool libc_exports(const char *name) {
    return dlsym(own_libc(), name);
}

void runtime_simplify_name(char *name) {
    static const char *const variants[] = {"_sse2", "_ssse3", "_sse4", "_avx",
                                           "_evex", "_erms",  "_fma"};
    const char *start = g_str_has_prefix(name, "__GI_") ? name + strlen("__GI_") : name;
    for (size_t i = 0; i < G_N_ELEMENTS(variants) && g_str_has_prefix(start, "__"); i++) {
        char *variant = strstr(start + 2, variants[i]);
        if (variant) {
            *variant = 0;
            start += 2;
        }
    }
    memmove(name, start, strlen(start) + 1);
}

void runtime_add_ifunc_targets(ElfFile *file, GArray *functions) {
    struct link_map *loaded;
    if (!*file->build_id || !own_libc() || dlinfo(own_libc(), RTLD_DI_LINKMAP, &loaded))
        return;
    g_autoptr(ElfFile) ours = elf_file_adopt(open(loaded->l_name, O_RDONLY | O_CLOEXEC));
    if (!ours || !g_str_equal(ours->build_id, file->build_id))
        return;
    for (unsigned i = 0, count = functions->len; i < count; i++) {
        const Symbol *ifunc = &g_array_index(functions, Symbol, i);
        if (!ifunc->is_ifunc)
            continue;
        Symbol target = {.address = (uintptr_t)dlsym(own_libc(), ifunc->name) - loaded->l_addr,
                         .name = ifunc->name,
                         .length = ifunc->length};
        if (elf_file_segment_at(file, target.address))
            g_array_append_val(functions, target);
    }
    symbols_sort(functions);
}

// A static link keeps no record of where each function came from, and libraries have helpers with
// names like anyone's (`sysmalloc`, `msort_with_tmp`). But an archive's members lie side by side.
// So a library is recognised by a marker, and its anchors, the functions with telltale names, are
// found. A short run of functions between two anchors is then the library's too, provided that none
// of them looks like the program's own.

enum { MAX_RUN = 64 };

typedef struct {
    const char *marker;
    const char *const *anchors;
} Library;

static const Library linkable[] = {
    {"__libc_start_main",
     GLOBS("__libc_*", "_IO_*", "_dl_*", "_nl_*", "_int_malloc", "_int_free", "__gconv*",
           "__pthread_*", "__nptl_*", "_nss_*", "__nss_*", "__tunable*", "__mpn_*", "__*_internal",
           "__*_sse2*", "__*_ssse3", "__*_avx*", "__*_evex*", "_Unwind_*", "__malloc_*",
           "__assert_fail*", "__gcc_personality_v0", "call_fini", "handle_amd", "handle_zhaoxin")},
    {"mallctl", GLOBS("je_*")},
    {"je_mallctl", GLOBS("je_*")},
    {"_rjem_malloc", GLOBS("_rjem_*")},
    {"tc_malloc",
     GLOBS("tc_*alloc*", "tc_new*", "tc_delete*", "tc_free*", "_ZN8tcmalloc*", "_Z*TCMalloc*",
           "_ZN*SysAllocator*", "_ZN12_GLOBAL__N_1*do_malloc*", "_ZN12_GLOBAL__N_1*do_memalign*")},
    {"mi_malloc", GLOBS("mi_*", "_mi_*")},
    {"GC_malloc", GLOBS("GC_*")},
};

static bool is_anchor(const Library *library, const Symbol *symbol) {
    // The start-up files lie before the program's own code.
    if (g_str_equal(symbol->name, "_dl_relocate_static_pie"))
        return false;
    return globs_match(library->anchors, symbol->name) ||
           (library == linkable && g_str_has_prefix(symbol->name, "__") &&
            libc_exports(symbol->name + 2));
}

static bool may_be_helper(const Symbol *symbol) {
    if (globs_match(GLOBS("_Z*", "_R*", "_GLOBAL__*", "_start", "main", "frame_dummy"),
                    symbol->name))
        return false;
    return symbol->is_local || symbol->name[0] == '_' || libc_exports(symbol->name);
}

static void mark_run(Symbol *symbols, unsigned start, unsigned end) {
    if (end - start > MAX_RUN)
        return;
    for (unsigned i = start; i < end; i++)
        if (!may_be_helper(&symbols[i]))
            return;
    for (unsigned i = start; i < end; i++)
        symbols[i].is_runtime = true;
}

static void mark_library(const Library *library, GArray *functions) {
    Symbol *symbols = (Symbol *)functions->data;
    unsigned after_anchor = 0;
    for (unsigned start = 0, end; start < functions->len; start = end) {
        bool has_anchor = false;
        for (end = start; end < functions->len && symbols[end].address == symbols[start].address;
             end++)
            has_anchor = has_anchor || is_anchor(library, &symbols[end]);
        if (!has_anchor)
            continue;
        for (unsigned alias = start; alias < end; alias++)
            symbols[alias].is_runtime = true;
        if (after_anchor)
            mark_run(symbols, after_anchor, start);
        after_anchor = end;
    }
}

void runtime_mark_linked_in(GArray *functions) {
    for (size_t i = 0; i < G_N_ELEMENTS(linkable); i++)
        if (symbols_named(functions, linkable[i].marker))
            mark_library(&linkable[i], functions);
}

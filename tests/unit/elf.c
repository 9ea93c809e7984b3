#include "decode/elf/module.h"
#include "decode/elf/runtime.h"
#include "tests/unit/suite.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <gnu/lib-names.h>
#include <link.h>

static void check_symbol(const char *symbol, const char *expected, bool is_runtime) {
    Language language;
    g_autofree char *name = demangle(symbol, &language);
    ck_assert_str_eq(name, expected);
    ck_assert_msg(runtime_is_function(name, language) == is_runtime, "%s", name);
}

START_TEST(names_are_bare) {
    check_symbol("parse.constprop.0.isra.0", "parse", false);
    check_symbol("buffer.3", "buffer", false);
    check_symbol("memcpy@@GLIBC_2.14", "memcpy", true);
    check_symbol("_ZN5Cache4fillEPKcm.cold", "Cache::fill", false);
    check_symbol("_Z4makeIiEPT_m", "make<int>", false);
    check_symbol("_Znwm", "operator new", true);
    check_symbol("_ZNSt6vectorIiSaIiEE6resizeEm", "std::vector<int, std::allocator<int> >::resize",
                 true);
    check_symbol("_ZN5alloc7raw_vec11finish_grow17h0123456789abcdefE.llvm.42",
                 "alloc::raw_vec::finish_grow", true);
    check_symbol("_RNvNtCs1234_4shop4cart3add", "shop::cart::add", false);
    check_symbol("_Z", "_Z", false);
}
END_TEST

START_TEST(a_users_function_is_not_the_runtime) {
    check_symbol("_ZN4core4initEv", "core::init", false); // C++, so not Rust's core
    check_symbol("__helper", "__helper", false);
    ck_assert(runtime_is_function("<u8 as alloc::vec::SpecFromElem>::from_elem", LANGUAGE_RUST));
    ck_assert(runtime_is_function("<&mut alloc::vec::Vec<T> as core::A>::f", LANGUAGE_RUST));
    ck_assert(!runtime_is_function("<shop::Cart as core::fmt::Debug>::fmt", LANGUAGE_RUST));
    ck_assert(!runtime_is_function("<alloc::vec::Vec<u8> as shop::Fill>::fill", LANGUAGE_RUST));
    ck_assert(runtime_is_function("runtime.mallocgc", LANGUAGE_GO));
    ck_assert(!runtime_is_function("example.org/runtime.Start", LANGUAGE_GO));
    ck_assert(runtime_is_library("libc-2.31.so") && runtime_is_library("libstdc++.so.6.0.30"));
    ck_assert(!runtime_is_library("libcache.so") && !runtime_is_library("libc-client.so.2"));
    ck_assert(!runtime_is_library("ld"));
}
END_TEST

START_TEST(a_symbol_that_expands_without_end_stays_as_it_is) {
    g_autoptr(GString) symbol = g_string_new("_Z1fI1aIiE");
    for (int level = 1; level < 35; level++)
        g_string_append_printf(symbol, "S0_IS%c_S%c_E",
                               "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"[level],
                               "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"[level]);
    g_string_append(symbol, "Evv");
    g_autofree char *name = demangle(symbol->str, NULL);
    ck_assert_str_eq(name, symbol->str);
}
END_TEST

static const struct link_map *loaded(const char *library) {
    struct link_map *map;
    ck_assert(!dlinfo(dlopen(library, RTLD_LAZY | RTLD_NOLOAD), RTLD_DI_LINKMAP, &map));
    return map;
}

START_TEST(a_stripped_libc_still_has_memset) {
    const struct link_map *libc = loaded(LIBC_SO);
    g_autoptr(ElfFile) file = elf_file_adopt(open(libc->l_name, O_RDONLY));
    g_autoptr(GArray) functions = symbols_read(file, SYMBOLS_FUNCTIONS);
    runtime_add_ifunc_targets(file, functions);
    uintptr_t in_use = (uintptr_t)dlsym(dlopen(LIBC_SO, RTLD_LAZY), "memset") - libc->l_addr;
    ck_assert_str_eq(symbols_find(functions, in_use + 8)->name, "memset");
}
END_TEST

// Returns how many addresses had a recipe.
static int question(Module *module, Unwinder *unwinder, GRand *random, int32_t span) {
    int recipes = 0;
    for (int i = 0; i < 60; i++) {
        uint64_t address = g_rand_int_range(random, 0, span);
        ck_assert_ptr_nonnull(module_function_at(module, address)->name);
        ck_assert_ptr_nonnull(module_datum_at(module, address).variable);
        Recipe recipe = module_recipe_at(module, unwinder, address);
        recipes += recipe_has_caller(&recipe);
    }
    return recipes;
}

// Each round spoils one section, or the headers, of the dynamic linker.
START_TEST(a_damaged_file_does_no_harm) {
    const char *path = loaded(LD_SO)->l_name;
    g_autofree char *whole = NULL;
    size_t size;
    ck_assert(g_file_get_contents(path, &whole, &size, NULL));
    g_autoptr(ElfFile) original = elf_file_from_bytes(whole, size);
    GElf_Shdr targets[] = {
        {.sh_size = 1024},
        {.sh_offset = original->header.e_shoff, .sh_size = size - original->header.e_shoff},
        elf_file_section(original, ".eh_frame").header,
        elf_file_section(original, ".eh_frame_hdr").header,
        elf_file_section(original, ".dynsym").header,
        elf_file_section(original, ".gnu_debuglink").header,
    };
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(Unwinder) unwinder = unwinder_new();
    int recipes = 0;
    for (unsigned round = 0; round < 300; round++) {
        g_autofree char *bytes = g_memdup2(whole, size);
        const GElf_Shdr *target = &targets[round % G_N_ELEMENTS(targets)];
        for (uint64_t left = (target->sh_size + 63) / 64; left; left--)
            bytes[target->sh_offset + g_rand_int(random) % target->sh_size] =
                (char)g_rand_int(random);
        ElfFile *file = elf_file_from_bytes(bytes, round % 7 ? size : g_rand_int(random) % size);
        if (!file)
            continue;
        file->build_id[0] = 0; // or an intact debug file would answer for it
        g_autoptr(Module) module = module_new(file, "/damaged", 0);
        module_preload(module, true);
        recipes += question(module, unwinder, random, (int32_t)size);
    }
    ck_assert_int_gt(recipes, 1000);
}
END_TEST

SUITE(elf, names_are_bare, a_users_function_is_not_the_runtime,
      a_symbol_that_expands_without_end_stays_as_it_is, a_stripped_libc_still_has_memset,
      a_damaged_file_does_no_harm);

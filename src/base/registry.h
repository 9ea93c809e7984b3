// Tables of constant descriptors, gathered by the linker, so that a new command, report or test
// suite is one new file and no edit elsewhere. Entries stand in the order of their files' paths.
#pragma once

#include <stddef.h>

// Puts `descriptor` into `table`.
#define REGISTER(table, descriptor)                                                                \
    static const void *const registered_##descriptor                                               \
        __attribute__((used, section("registry_" #table))) = &(descriptor)

// Defines `const Type *function(size_t index)`, which gives NULL past the table's end.
#define DEFINE_REGISTRY(table, Type, function)                                                     \
    __attribute__((weak)) extern const void *const __start_registry_##table[],                     \
        *const __stop_registry_##table[];                                                          \
    const Type *function(size_t index) {                                                           \
        size_t count = __stop_registry_##table - __start_registry_##table;                         \
        return index < count ? __start_registry_##table[index] : NULL;                             \
    }

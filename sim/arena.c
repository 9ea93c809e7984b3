#include "sim/arena.h"

#include <stdint.h>
#include <sys/mman.h>

enum { HUGE_PAGE = 2 << 20 };

Arena *arena_new(void) {
    return g_ptr_array_new_with_free_func(g_free);
}

void arena_free(Arena *arena) {
    if (arena)
        g_ptr_array_unref(arena);
}

// Models read their arrays at random, and on small pages most of those reads would miss the TLB.
static void prefer_huge_pages(char *memory, size_t bytes) {
    size_t skipped = -(uintptr_t)memory % HUGE_PAGE;
    if (bytes >= skipped + HUGE_PAGE)
        madvise(memory + skipped, (bytes - skipped) / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);
}

void *arena_allocate(Arena *arena, size_t count, size_t size) {
    void *memory = g_malloc0_n(MAX(count, 1), size);
    prefer_huge_pages(memory, count * size);
    g_ptr_array_add(arena, memory);
    return memory;
}

void arena_release(Arena *arena, void *memory) {
    g_ptr_array_remove_fast(arena, memory);
}

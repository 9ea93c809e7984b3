// A model takes all its memory from one arena, so none needs a destructor.
#pragma once

#include <glib.h>

typedef GPtrArray Arena;

Arena *arena_new(void);
void arena_free(Arena *arena);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Arena, arena_free)

// The memory is all zeros. It may be released early; releasing NULL does nothing.
void *arena_allocate(Arena *arena, size_t count, size_t size);
void arena_release(Arena *arena, void *memory);

#define ARENA_NEW(arena, Type, count) ((Type *)arena_allocate(arena, count, sizeof(Type)))

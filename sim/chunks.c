#include "sim/chunks.h"

enum { FIRST_BITS = 6 };

Chunks chunks_new(Arena *arena) {
    return (Chunks){arena, ARENA_NEW(arena, Chunk, 1 << FIRST_BITS), 0, FIRST_BITS};
}

static void grow(Chunks *chunks) {
    Chunk *old = chunks->slots;
    size_t old_capacity = (size_t)1 << chunks->bits++;
    chunks->slots = ARENA_NEW(chunks->arena, Chunk, 2 * old_capacity);
    for (size_t i = 0; i < old_capacity; i++)
        if (old[i].key)
            *chunks_probe(chunks, old[i].key) = old[i];
    arena_release(chunks->arena, old);
}

Chunk *chunks_add(Chunks *chunks, uint64_t key) {
    if (++chunks->count * 3 > (size_t)2 << chunks->bits)
        grow(chunks);
    Chunk *chunk = chunks_probe(chunks, key);
    chunk->key = key;
    return chunk;
}

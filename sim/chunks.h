// What a model knows about page positions that may have no id, 64 of them to a chunk. Only chunks
// that are asked for take memory, however sparse the mappings are.
#pragma once

#include "sim/pages.h"

enum { CHUNK_PAGES = 64 };

typedef struct {
    uint64_t key;              // 0 in an unused slot
    uint64_t resident, marked; // a bit for each page; what a mark means is up to the model
    uint32_t tag;              // also the model's
} Chunk;

typedef struct {
    Arena *arena;
    Chunk *slots;
    size_t count;
    int bits;
} Chunks;

Chunks chunks_new(Arena *arena);
Chunk *chunks_add(Chunks *chunks, uint64_t key);

static inline uint64_t chunk_key(uint64_t position) {
    return position / CHUNK_PAGES + 1;
}

static inline size_t chunk_hash(uint64_t key, int bits) {
    return key * 0x9e3779b97f4a7c15 >> (64 - bits);
}

// As LOOK_AHEAD, for the places of the coming pages and then for the chunks around them.
// GCC finds that this has no effect, and drops the calls, unless it is inlined first.
__attribute__((always_inline)) static inline void chunks_look_ahead(const Chunks *chunks,
                                                                    const Place *places,
                                                                    const uint32_t *pages,
                                                                    uint32_t i, uint32_t count) {
    LOOK_AHEAD(places, pages, i, count);
    uint64_t key = chunk_key(places[pages[MIN(i + 8, count - 1)] & ~PAGE_LEAVES].position);
    for (int step = -1; step <= 1; step++)
        __builtin_prefetch(&chunks->slots[chunk_hash(key + step, chunks->bits)]);
}

// The key's chunk or, if it has none, an unused slot, which is all zeros.
static inline Chunk *chunks_probe(const Chunks *chunks, uint64_t key) {
    size_t at = chunk_hash(key, chunks->bits);
    while (chunks->slots[at].key != key && chunks->slots[at].key)
        at = (at + 1) & (((size_t)1 << chunks->bits) - 1);
    return &chunks->slots[at];
}

// The position's chunk, all zeros at first. Making a new chunk moves the others.
static inline Chunk *chunk_at(Chunks *chunks, uint64_t position) {
    uint64_t key = chunk_key(position);
    Chunk *chunk = chunks_probe(chunks, key);
    return G_LIKELY(chunk->key) ? chunk : chunks_add(chunks, key);
}

static inline uint64_t chunk_bit(uint64_t position) {
    return UINT64_C(1) << position % CHUNK_PAGES;
}

static inline void chunks_set_resident(Chunks *chunks, uint64_t position, bool is_resident) {
    Chunk *chunk = chunk_at(chunks, position);
    chunk->resident &= ~chunk_bit(position);
    chunk->resident |= is_resident ? chunk_bit(position) : 0;
}

// A range of positions that is used up a chunk at a time.
typedef struct {
    uint64_t first, length;
} Span;

// Removes from a span that is not empty the pages in its first chunk, and returns their bits.
static inline uint64_t span_take(Span *span) {
    uint64_t skipped = span->first % CHUNK_PAGES, taken = MIN(span->length, CHUNK_PAGES - skipped);
    *span = (Span){span->first + taken, span->length - taken};
    return UINT64_MAX >> (CHUNK_PAGES - taken) << skipped;
}

// Up to `before` pages below the position, itself, and up to `after` above, within the extent.
static inline Span span_around(const Extent *extent, uint64_t position, uint64_t before,
                               uint64_t after) {
    if (!extent_holds(extent, position))
        return (Span){position, 1};
    before = MIN(before, position - extent->first);
    after = MIN(after, extent->length - 1 - (position - extent->first));
    return (Span){position - before, before + 1 + after};
}

// The FIFO is an array of bundles: pages of one chunk that were appended together. So a group of
// any size costs a few word operations, and a FIFO of any size only the memory that it fills.
//
// A chunk marks its waiting pages, and its tag heads a chain of its bundles, newest first, in which
// a faulting page finds its own. Each appended page has a ticket, one higher than the last. The
// pages ahead of one are then its ticket, less the pages pushed out, less the lower tickets that
// faults have taken. When the array is full, the bundles still in use are renumbered from the
// start.
#include "sim/prepager.h"

#include "sim/rank.h"

enum { FIRST_BUNDLE = 1, MIN_BUNDLES = 1024 };

typedef struct {
    uint64_t position; // any in its chunk
    uint64_t appended, waiting;
    uint64_t ticket; // of the lowest page in `appended`
    uint32_t older;  // the next in its chunk's chain
} Bundle;

struct Prepager {
    Arena *arena;
    Chunks chunks;
    Bundle *bundles;
    uint32_t head, tail, room;
    RankSet taken;
    uint64_t capacity, waiting, next_ticket, pushed_out;
};

static inline void append(Prepager *prepager, Chunk *chunk, uint64_t position, uint64_t pages,
                          uint32_t count) {
    prepager->bundles[prepager->tail] =
        (Bundle){position, pages, pages, prepager->next_ticket, chunk->tag};
    chunk->tag = prepager->tail++;
    prepager->next_ticket += count;
}

// Tags that this leaves stale do no harm: a chain is followed only to a page known to be in it, and
// every bundle in use is linked in ahead of them.
static void renumber(Prepager *prepager) {
    Bundle *old = prepager->bundles;
    uint32_t head = prepager->head, tail = prepager->tail, in_use = 0;
    for (uint32_t i = head; i < tail; i++)
        in_use += old[i].waiting != 0;
    if (!old || in_use > prepager->room / 2) {
        prepager->room = MAX(2 * prepager->room, MIN_BUNDLES);
        prepager->bundles = ARENA_NEW(prepager->arena, Bundle, prepager->room);
    }
    prepager->head = prepager->tail = FIRST_BUNDLE;
    prepager->next_ticket = prepager->pushed_out = 0;
    for (uint32_t i = head; i < tail; i++)
        if (old[i].waiting)
            append(prepager, chunk_at(&prepager->chunks, old[i].position), old[i].position,
                   old[i].waiting, count_bits(old[i].waiting));
    if (old != prepager->bundles)
        arena_release(prepager->arena, old);
    rank_reset(&prepager->taken, prepager->arena, (uint64_t)prepager->room * CHUNK_PAGES);
}

Prepager *prepager_new(Arena *arena, uint64_t capacity) {
    Prepager *prepager = ARENA_NEW(arena, Prepager, 1);
    *prepager = (Prepager){.arena = arena, .chunks = chunks_new(arena), .capacity = capacity};
    renumber(prepager);
    return prepager;
}

uint64_t prepager_waiting(const Prepager *prepager) {
    return prepager->waiting;
}

static inline void push_out_overflow(Prepager *prepager) {
    while (prepager->waiting > prepager->capacity) {
        Bundle *oldest = &prepager->bundles[prepager->head];
        uint64_t staying = 0, count = count_bits(oldest->waiting);
        if (count > prepager->waiting - prepager->capacity) {
            count = prepager->waiting - prepager->capacity;
            staying = oldest->waiting;
            for (uint64_t i = 0; i < count; i++)
                staying &= staying - 1;
        }
        chunk_at(&prepager->chunks, oldest->position)->marked &= ~(oldest->waiting ^ staying);
        oldest->waiting = staying;
        prepager->head += !staying;
        prepager->waiting -= count;
        prepager->pushed_out += count;
    }
}

// The lowest bit that is set and all below it; every bit if none is set.
static inline uint64_t through_lowest(uint64_t bits) {
    return bits ^ (bits - 1);
}

static inline uint32_t offer_in_chunk(Prepager *prepager, uint64_t position, uint64_t offered) {
    Chunk *chunk = chunk_at(&prepager->chunks, position);
    uint32_t total = 0;
    for (uint64_t fresh; (fresh = offered & ~chunk->resident & ~chunk->marked);) {
        offered &= ~(through_lowest(fresh) >> 1);
        // A waiting page further on may be pushed out before its turn, so stop short of it.
        if (prepager->waiting + CHUNK_PAGES > prepager->capacity)
            fresh &= through_lowest(offered & chunk->marked);
        offered &= ~fresh;
        if (prepager->tail == prepager->room)
            renumber(prepager);
        uint32_t count = count_bits(fresh);
        append(prepager, chunk, position, fresh, count);
        chunk->marked |= fresh;
        prepager->waiting += count;
        total += count;
        push_out_overflow(prepager);
    }
    return total;
}

uint32_t prepager_offer(Prepager *prepager, Span span) {
    uint32_t total = 0;
    while (span.length) {
        uint64_t position = span.first;
        total += offer_in_chunk(prepager, position, span_take(&span));
    }
    return total;
}

int64_t prepager_fault(Prepager *prepager, uint64_t position) {
    Chunk *chunk = chunk_at(&prepager->chunks, position);
    uint64_t bit = chunk_bit(position);
    chunk->resident |= bit;
    if (!(chunk->marked & bit))
        return -1;
    uint32_t *link = &chunk->tag;
    while (!(prepager->bundles[*link].waiting & bit))
        link = &prepager->bundles[*link].older;
    Bundle *bundle = &prepager->bundles[*link];
    if (!(bundle->waiting ^= bit))
        *link = bundle->older;
    chunk->marked ^= bit;
    prepager->waiting--;
    uint64_t ticket = bundle->ticket + count_bits(bundle->appended & (bit - 1));
    uint64_t ahead = ticket - prepager->pushed_out - rank_below(&prepager->taken, ticket);
    rank_insert(&prepager->taken, ticket);
    return ahead;
}

void prepager_evict(Prepager *prepager, uint64_t position) {
    chunk_at(&prepager->chunks, position)->resident &= ~chunk_bit(position);
}

void prepager_expect(const Prepager *prepager, uint64_t position) {
    __builtin_prefetch(
        &prepager->chunks.slots[chunks_home(&prepager->chunks, chunk_key(position))]);
}

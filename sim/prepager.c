// The FIFO is an array of bundles: pages of one chunk that were appended together. So a group of
// any size costs a few word operations, and a FIFO of any size only the memory that it fills.
//
// A hash of the chunk leads to a chain of bundles, newest first. The chain ends where it passes the
// FIFO's head, so pushing a bundle out touches nothing but that index. When the array is full, the
// bundles still in use are renumbered from the start.
//
// Each appended page has a ticket, one higher than the last. The pages ahead of one are then its
// ticket, less the pages pushed out, less the lower tickets that faults have taken.
#include "sim/prepager.h"

#include "sim/rank.h"

#include <string.h>

enum { FIRST_BUNDLE = 1, MIN_BUNDLES = 512, CHAINS_PER_BUNDLE = 4 };

typedef struct {
    uint64_t key; // of its chunk
    uint64_t appended, waiting;
    uint64_t ticket; // of the lowest page in `appended`
    uint32_t count;  // of `waiting`
    uint32_t older;  // the next in its chain
} Bundle;

struct Prepager {
    Arena *arena;
    Bundle *bundles;
    uint32_t *chains;
    int chain_bits;
    uint32_t head, tail, room;
    uint32_t
        uncleared; // pages pushed out of the head bundle that it still shows: few are asked for
    uint64_t capacity, waiting, next_ticket, pushed_out;
    bool counts_ahead;
    RankSet taken;
};

static inline uint32_t *chain_of(const Prepager *prepager, uint64_t key) {
    return &prepager->chains[chunk_hash(key, prepager->chain_bits)];
}

static inline void append(Prepager *prepager, uint64_t key, uint64_t pages, uint32_t count) {
    uint32_t *chain = chain_of(prepager, key);
    prepager->bundles[prepager->tail] =
        (Bundle){key, pages, pages, prepager->next_ticket, count, *chain};
    *chain = prepager->tail++;
    prepager->next_ticket += count;
}

static inline uint64_t waiting_in(Prepager *prepager, uint32_t index) {
    Bundle *bundle = &prepager->bundles[index];
    for (; index == prepager->head && prepager->uncleared; prepager->uncleared--, bundle->count--)
        bundle->waiting &= bundle->waiting - 1;
    return bundle->waiting;
}

static void renumber(Prepager *prepager) {
    Bundle *old = prepager->bundles;
    uint32_t head = prepager->head, tail = prepager->tail, in_use = 0;
    for (uint32_t i = head; i < tail; i++)
        in_use += waiting_in(prepager, i) != 0;
    if (!old || in_use > prepager->room / 4) {
        prepager->room = MAX(2 * prepager->room, MIN_BUNDLES);
        prepager->bundles = ARENA_NEW(prepager->arena, Bundle, prepager->room);
        prepager->chain_bits = __builtin_ctzll((uint64_t)prepager->room * CHAINS_PER_BUNDLE);
        arena_release(prepager->arena, prepager->chains);
        prepager->chains = ARENA_NEW(prepager->arena, uint32_t, (size_t)1 << prepager->chain_bits);
    }
    memset(prepager->chains, 0, sizeof *prepager->chains << prepager->chain_bits);
    prepager->head = prepager->tail = FIRST_BUNDLE;
    prepager->next_ticket = prepager->pushed_out = 0;
    for (uint32_t i = head; i < tail; i++)
        if (old[i].waiting)
            append(prepager, old[i].key, old[i].waiting, old[i].count);
    if (old != prepager->bundles)
        arena_release(prepager->arena, old);
    if (prepager->counts_ahead)
        rank_reset(&prepager->taken, prepager->arena, (uint64_t)prepager->room * CHUNK_PAGES);
}

Prepager *prepager_new(Arena *arena, uint64_t capacity, bool counts_ahead) {
    Prepager *prepager = ARENA_NEW(arena, Prepager, 1);
    *prepager = (Prepager){.arena = arena, .capacity = capacity, .counts_ahead = counts_ahead};
    renumber(prepager);
    return prepager;
}

uint64_t prepager_waiting(const Prepager *prepager) {
    return prepager->waiting;
}

static inline uint32_t overflow_of(const Prepager *prepager, uint32_t added) {
    return MAX(prepager->waiting + added, prepager->capacity) - prepager->capacity;
}

// Where the head would be if so many pages were pushed out. Sets what would be uncleared there.
static inline uint32_t head_after(const Prepager *prepager, uint32_t pushed, uint32_t *uncleared) {
    uint32_t head = prepager->head;
    for (pushed += prepager->uncleared; pushed && pushed >= prepager->bundles[head].count; head++)
        pushed -= prepager->bundles[head].count;
    *uncleared = pushed;
    return head;
}

static inline void push(Prepager *prepager, uint64_t key, uint64_t pages, uint32_t count) {
    if (G_UNLIKELY(prepager->tail == prepager->room))
        renumber(prepager);
    append(prepager, key, pages, count);
    uint32_t overflow = overflow_of(prepager, count);
    prepager->head = head_after(prepager, overflow, &prepager->uncleared);
    prepager->waiting = prepager->waiting + count - overflow;
    prepager->pushed_out += overflow;
}

// Those of `pages` that are waiting. If there are any, sets the oldest bundle that has one.
static inline uint64_t find_waiting(Prepager *prepager, uint64_t key, uint64_t pages,
                                    uint32_t *oldest) {
    uint64_t found = 0;
    for (uint32_t at = *chain_of(prepager, key); at >= prepager->head;
         at = prepager->bundles[at].older) {
        if (prepager->bundles[at].key == key && waiting_in(prepager, at) & pages) {
            found |= prepager->bundles[at].waiting & pages;
            *oldest = at;
        }
    }
    return found;
}

static inline bool would_reach(const Prepager *prepager, uint32_t added, uint32_t bundle) {
    uint32_t overflow = overflow_of(prepager, added), uncleared;
    return overflow > prepager->waiting || head_after(prepager, overflow, &uncleared) >= bundle;
}

// The lowest bit that is set and all below it; every bit if none is set.
static inline uint64_t through_lowest(uint64_t bits) {
    return bits ^ (bits - 1);
}

static inline uint32_t offer_in_chunk(Prepager *prepager, uint64_t key, uint64_t offered) {
    uint32_t total = 0, oldest = 0;
    while (offered) {
        uint64_t waiting = find_waiting(prepager, key, offered, &oldest);
        uint64_t fresh = offered & ~waiting;
        if (!fresh)
            break;
        // A waiting page further on may be pushed out before its turn; if so, stop short of it.
        uint64_t later = waiting & ~through_lowest(fresh), done = UINT64_MAX;
        if (later && would_reach(prepager, count_bits(fresh), oldest))
            done = through_lowest(later) >> 1;
        uint32_t count = count_bits(fresh & done);
        push(prepager, key, fresh & done, count);
        total += count;
        offered &= ~done;
    }
    return total;
}

uint32_t prepager_offer(Prepager *prepager, Span span, const Chunks *memory) {
    uint32_t total = 0;
    while (span.length) {
        uint64_t key = chunk_key(span.first);
        total +=
            offer_in_chunk(prepager, key, span_take(&span) & ~chunks_probe(memory, key)->resident);
    }
    return total;
}

static uint64_t count_ahead(Prepager *prepager, const Bundle *bundle, uint64_t bit) {
    uint64_t ticket = bundle->ticket + count_bits(bundle->appended & (bit - 1));
    uint64_t ahead = ticket - prepager->pushed_out - rank_below(&prepager->taken, ticket);
    rank_insert(&prepager->taken, ticket);
    return ahead;
}

int64_t prepager_take(Prepager *prepager, uint64_t position) {
    uint64_t key = chunk_key(position), bit = chunk_bit(position);
    for (uint32_t *link = chain_of(prepager, key); *link >= prepager->head;) {
        Bundle *bundle = &prepager->bundles[*link];
        if (bundle->key != key || !(waiting_in(prepager, *link) & bit)) {
            link = &bundle->older;
            continue;
        }
        bundle->waiting ^= bit;
        if (!--bundle->count)
            *link = bundle->older;
        prepager->waiting--;
        return prepager->counts_ahead ? (int64_t)count_ahead(prepager, bundle, bit) : 0;
    }
    return -1;
}

#include "tests/unit/page_strings.h"

#include <string.h>

PageString random_string(Arena *arena, GRand *random, uint32_t length, uint32_t page_count) {
    uint32_t *pages = ARENA_NEW(arena, uint32_t, length);
    for (uint32_t at = 0; at < length;) {
        int kind = g_rand_int_range(random, 0, 4), step = g_rand_int_range(random, -3, 6);
        uint32_t page = g_rand_int(random) % page_count, replayed = g_rand_int(random) % (at + 1);
        for (int left = g_rand_int_range(random, 1, 30); left && at < length; left--, at++) {
            uint32_t drawn = g_rand_int(random) % page_count;
            page = (page + 3 * page_count + step) % page_count;
            uint32_t choices[] = {drawn, drawn % (page_count / 8 + 1), page, pages[replayed++]};
            pages[at] = choices[kind];
        }
    }
    return (PageString){pages, length, page_count};
}

uint64_t policy_misses(PolicyId policy, PageString string, uint64_t frames) {
    g_autoptr(Arena) arena = arena_new();
    g_autofree uint32_t *pages = g_memdup2(string.pages, string.length * sizeof *pages);
    bool clairvoyant = policies[policy]->clairvoyant;
    if (clairvoyant)
        opt_next_uses(pages, string.length, string.page_count);
    void *state = policy_create(policies[policy], arena,
                                clairvoyant ? string.length : string.page_count, frames);
    uint64_t misses = 0;
    for (uint32_t at = 0, count; at < string.length; at += count) {
        count = MIN(at / 2 + 1, string.length - at);
        misses += policies[policy]->feed(state, pages + at, count);
    }
    return misses;
}

int naive_find(const NaiveQueue *queue, int64_t item) {
    for (int i = 0; i < queue->length; i++)
        if (queue->items[i] == item)
            return i;
    return -1;
}

void naive_push(NaiveQueue *queue, int64_t item) {
    g_assert(queue->length < NAIVE_ROOM);
    queue->items[queue->length++] = item;
}

int64_t naive_take(NaiveQueue *queue, int index) {
    g_assert(index < queue->length);
    int64_t item = queue->items[index];
    memmove(queue->items + index, queue->items + index + 1,
            (--queue->length - index) * sizeof item);
    return item;
}

bool naive_remove(NaiveQueue *queue, int64_t item) {
    int index = naive_find(queue, item);
    if (index >= 0)
        naive_take(queue, index);
    return index >= 0;
}

// Each fast model of eviction against a naive one that follows its definition word for word.
#include "sim/curve.h"
#include "sim/deferred_cache.h"
#include "tests/unit/page_strings.h"
#include "tests/unit/suite.h"

enum { MOST_PAGES = 300, ROUNDS = 60 };

typedef struct {
    PageString string;
    uint32_t now;
    int frames, hand;
    double target;
    NaiveQueue memory, small, ghosts, t2, b2; // ARC's T1 is `memory`, and its B1 `ghosts`
    int counts[MOST_PAGES];
} Naive;

// Each returns whether the reference hit.
static bool naive_fifo(Naive *n, uint32_t page) {
    if (naive_find(&n->memory, page) >= 0)
        return true;
    if (n->memory.length == n->frames)
        naive_take(&n->memory, 0);
    naive_push(&n->memory, page);
    return false;
}

static bool naive_lru(Naive *n, uint32_t page) {
    bool hit = naive_remove(&n->memory, page);
    naive_fifo(n, page);
    return hit;
}

static bool naive_clock(Naive *n, uint32_t page) {
    n->counts[page] = naive_find(&n->memory, page) >= 0;
    while (!n->counts[page] && n->memory.length == n->frames && n->counts[n->memory.items[0]]) {
        n->counts[n->memory.items[0]] = 0;
        naive_push(&n->memory, naive_take(&n->memory, 0));
    }
    return naive_fifo(n, page);
}

static bool naive_sieve(Naive *n, uint32_t page) {
    n->counts[page] = naive_find(&n->memory, page) >= 0;
    if (!n->counts[page] && n->memory.length == n->frames) {
        for (; n->counts[n->memory.items[n->hand]]; n->hand = (n->hand + 1) % n->frames)
            n->counts[n->memory.items[n->hand]] = 0;
        naive_take(&n->memory, n->hand);
        if (n->hand == n->memory.length)
            n->hand = 0;
    }
    return naive_fifo(n, page);
}

static void naive_s3fifo_evict(Naive *n) {
    bool from_main = n->memory.length > n->frames - MAX(n->frames / 10, 1) || !n->small.length;
    while (from_main) {
        int64_t page = naive_take(&n->memory, 0);
        if (!n->counts[page])
            return;
        n->counts[page] = MIN(n->counts[page], 3) - 1;
        naive_push(&n->memory, page);
    }
    while (n->small.length && n->counts[n->small.items[0]] >= 2) {
        n->counts[n->small.items[0]] = 0;
        naive_push(&n->memory, naive_take(&n->small, 0));
    }
    if (n->small.length)
        naive_push(&n->ghosts, naive_take(&n->small, 0));
    if (n->ghosts.length > n->frames * 9 / 10)
        naive_take(&n->ghosts, 0);
}

static bool naive_s3fifo(Naive *n, uint32_t page) {
    n->counts[page]++;
    if (naive_find(&n->memory, page) >= 0 || naive_find(&n->small, page) >= 0)
        return true;
    bool was_ghost = naive_remove(&n->ghosts, page);
    while (n->memory.length + n->small.length == n->frames)
        naive_s3fifo_evict(n);
    naive_push(was_ghost ? &n->memory : &n->small, page);
    n->counts[page] = 0;
    return false;
}

static void naive_arc_replace(Naive *n, bool in_b2) {
    int t1 = n->memory.length;
    if (t1 >= 1 && ((in_b2 && t1 == n->target) || t1 > n->target || !n->t2.length))
        naive_push(&n->ghosts, naive_take(&n->memory, 0));
    else
        naive_push(&n->b2, naive_take(&n->t2, 0));
}

static bool naive_arc(Naive *n, uint32_t page) {
    double b1 = n->ghosts.length, b2 = n->b2.length;
    int l1 = n->memory.length + n->ghosts.length, all = l1 + n->t2.length + n->b2.length;
    bool hit = naive_remove(&n->memory, page) || naive_remove(&n->t2, page);
    bool in_b1 = naive_remove(&n->ghosts, page), in_b2 = naive_remove(&n->b2, page);
    if (in_b1)
        n->target = MIN(n->target + (b1 >= b2 ? 1 : b2 / b1), n->frames);
    if (in_b2)
        n->target = MAX(n->target - (b2 >= b1 ? 1 : b1 / b2), 0);
    if (in_b1 || in_b2) {
        naive_arc_replace(n, in_b2);
    } else if (!hit && l1 == n->frames && n->memory.length == n->frames) {
        naive_take(&n->memory, 0);
    } else if (!hit && all >= n->frames) {
        if (l1 == n->frames || all == 2 * n->frames)
            naive_take(l1 == n->frames ? &n->ghosts : &n->b2, 0);
        naive_arc_replace(n, false);
    }
    naive_push(hit || in_b1 || in_b2 ? &n->t2 : &n->memory, page);
    return hit;
}

static bool naive_opt(Naive *n, uint32_t page) {
    if (naive_find(&n->memory, page) < 0 && n->memory.length == n->frames) {
        NaiveQueue *unneeded = &n->small;
        for (int i = unneeded->length = 0; i < n->memory.length; i++)
            naive_push(unneeded, n->memory.items[i]);
        for (uint32_t later = n->now; later < n->string.length && unneeded->length > 1; later++)
            naive_remove(unneeded, n->string.pages[later]);
        naive_remove(&n->memory, unneeded->items[0]);
    }
    return naive_fifo(n, page);
}

#define NAIVE_TWIN(name, summary) naive_##name,
static bool (*const twins[])(Naive *naive, uint32_t page) = {FOR_EACH_POLICY(NAIVE_TWIN)};

static uint64_t naive_misses(PolicyId policy, PageString string, int frames) {
    g_autofree Naive *naive = g_new0(Naive, 1);
    naive->string = string;
    naive->frames = frames;
    uint64_t misses = 0;
    for (; naive->now < string.length; naive->now++)
        misses += !twins[policy](naive, string.pages[naive->now]);
    return misses;
}

// Every sixth string is long enough for the lists to be compacted.
static PageString round_string(Arena *arena, GRand *random, int round) {
    return random_string(arena, random, round % 6 ? 1500 : 15000,
                         g_rand_int_range(random, 1, round % 2 ? 20 : MOST_PAGES));
}

START_TEST(policies_equal_their_twins_and_never_beat_opt) {
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < ROUNDS; round++) {
        g_autoptr(Arena) arena = arena_new();
        PageString string = round_string(arena, random, round);
        int frames = g_rand_int_range(random, 1, (int)MIN(string.page_count + 5, 80));
        for (PolicyId policy = 0; policy < POLICY_COUNT; policy++) {
            uint64_t misses = policy_misses(policy, string, frames);
            ck_assert_msg(misses == naive_misses(policy, string, frames), "%s in round %d",
                          policy_names[policy], round);
            ck_assert_uint_ge(misses, policy_misses(POLICY_opt, string, frames));
        }
    }
}
END_TEST

static Curve curve_of(Arena *arena, PageString string) {
    LruStack *stack = lru_stack_new(arena, string.page_count);
    lru_stack_feed(stack, string.pages, string.length / 3);
    lru_stack_feed(stack, string.pages + string.length / 3, string.length - string.length / 3);
    return lru_stack_finish(stack);
}

START_TEST(the_curve_is_lru_at_every_size_and_never_rises) {
    static const uint32_t page_counts[] = {1, 2, 40, 150, 3000, 60000};
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    for (size_t i = 0; i < G_N_ELEMENTS(page_counts); i++) {
        g_autoptr(Arena) arena = arena_new();
        PageString string = random_string(arena, random, 300000, page_counts[i]);
        Curve curve = curve_of(arena, string);
        uint64_t before = string.length;
        ck_assert_uint_eq(curve_misses(&curve, 0), before);
        for (uint64_t frames = 1; frames < 2 * string.page_count; frames += frames / 2 + 1) {
            uint64_t misses = policy_misses(POLICY_lru, string, frames);
            ck_assert_uint_eq(curve_misses(&curve, frames), misses);
            ck_assert_uint_le(misses, before);
            before = misses;
        }
        for (PolicyId policy = 0; policy < POLICY_COUNT; policy++)
            ck_assert_uint_eq(policy_misses(policy, string, UINT64_MAX), curve.pages);
    }
}
END_TEST

START_TEST(each_loop_makes_a_knee) {
    static const uint32_t loops[] = {256, 2560, 51200};
    g_autoptr(Arena) arena = arena_new();
    PageString string = {ARENA_NEW(arena, uint32_t, 3 * 4 * 51200), 0, 51200};
    for (int loop = 0; loop < 3; loop++)
        for (uint32_t i = 0; i < 4 * 51200; i++)
            string.pages[string.length++] = i % loops[loop];
    Curve curve = curve_of(arena, string);
    Knee knees[MAX_KNEES];
    ck_assert_uint_eq(curve_knees(&curve, 1, knees), 3);
    for (int loop = 0; loop < 3; loop++)
        ck_assert_uint_eq(knees[loop].frames, loops[loop]);
    ck_assert_uint_eq(curve_knees(&curve, 300, knees), 2);
    ck_assert_uint_eq(curve_frames_for(&curve, 1, curve.pages), 51200);
}
END_TEST

// `small` holds the cache's pages in their order of entry.
static void naive_bring_in(Naive *n, int *held, DeferredTotals *totals) {
    int best = 0;
    for (int i = 0; i < n->small.length; i++)
        if (n->counts[n->small.items[i]] >= n->counts[n->small.items[best]])
            best = i;
    uint32_t page = naive_take(&n->small, best);
    totals->swaps++;
    totals->savings += n->counts[page] - 1;
    *held -= n->counts[page];
    n->counts[page] = 0;
    naive_fifo(n, page);
}

static void assert_totals(DeferredTotals got, DeferredTotals expected) {
    ck_assert_uint_eq(got.swaps, expected.swaps);
    ck_assert_uint_eq(got.savings, expected.savings);
}

START_TEST(the_deferred_cache_equals_its_twin) {
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    for (int round = 0; round < 3 * ROUNDS; round++) {
        g_autoptr(Arena) arena = arena_new();
        PageString string = round_string(arena, random, round);
        Naive *naive = ARENA_NEW(arena, Naive, 1);
        naive->frames = g_rand_int_range(random, 1, 60);
        int capacity = g_rand_int_range(random, 0, 2 << round % 11), held = 0;
        DeferredTotals totals = {0};
        for (uint32_t *page = string.pages; page < string.pages + string.length; page++) {
            if (naive_find(&naive->memory, *page) >= 0)
                continue;
            if (!naive->counts[*page]++)
                naive_push(&naive->small, *page);
            if (++held > capacity)
                naive_bring_in(naive, &held, &totals);
        }
        DeferredCache *cache =
            deferred_cache_new(arena, string.page_count, naive->frames, capacity);
        deferred_cache_feed(cache, string.pages, string.length);
        assert_totals(deferred_cache_totals(cache, false), totals);
        while (held)
            naive_bring_in(naive, &held, &totals);
        assert_totals(deferred_cache_totals(cache, true), totals);
    }
}
END_TEST

SUITE(policies, policies_equal_their_twins_and_never_beat_opt,
      the_curve_is_lru_at_every_size_and_never_rises, each_loop_makes_a_knee,
      the_deferred_cache_equals_its_twin);

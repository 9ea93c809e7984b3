// The models that care where pages lie, each against a naive one.
#include "sim/group_swap.h"
#include "sim/huge_pages.h"
#include "sim/hyper_page.h"
#include "sim/prefetch.h"
#include "sim/readahead.h"
#include "sim/residency.h"
#include "tests/unit/page_strings.h"
#include "tests/unit/suite.h"

enum { REGIONS = 3, REGION_PAGES = 90, PAGES = REGIONS * REGION_PAGES, ROUNDS = 60 };
enum { SPACING = 1024, POSITIONS = (REGIONS + 1) * SPACING };

typedef struct {
    Arena *arena;
    GRand *random;
    Layout layout;
    PageString string;
    uint32_t *changes; // the faults of the string, with some pages given back, through `frames`
    uint32_t change_count;
    int frames;
} Sample;

static void sample_clear(Sample *sample) {
    arena_free(sample->arena);
    g_rand_free(sample->random);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Sample, sample_clear)

static int draw(Sample *sample, int least, int most) {
    return g_rand_int_range(sample->random, least, most + 1);
}

static int64_t position_of(const Sample *sample, uint32_t change) {
    return (int64_t)sample->layout.places[change & ~PAGE_LEAVES].position;
}

static const Extent *extent_of(const Sample *sample, uint32_t page) {
    return &sample->layout.extents[sample->layout.places[page].extent];
}

static void lay_out(Sample *sample) {
    Layout *layout = &sample->layout;
    *layout = (Layout){PAGES, REGIONS, REGIONS, ARENA_NEW(sample->arena, Place, PAGES),
                       ARENA_NEW(sample->arena, Extent, REGIONS)};
    for (uint32_t region = 0; region < REGIONS; region++) {
        uint64_t origin = (region + 1) * SPACING, first = origin + draw(sample, 0, 70), at = first;
        for (uint32_t i = 0; i < REGION_PAGES; i++, at += draw(sample, 0, 9) ? 1 : 6)
            layout->places[region * REGION_PAGES + i] = (Place){at, region};
        layout->extents[region] = (Extent){first, at - first, origin, region, region == 2};
    }
}

// Also checks the residency filter, against an LRU in a plain queue.
static void find_faults(Sample *sample) {
    NaiveQueue *memory = ARENA_NEW(sample->arena, NaiveQueue, 1);
    Residency *residency = residency_new(sample->arena, PAGES, sample->frames);
    sample->changes = ARENA_NEW(sample->arena, uint32_t, 2 * sample->string.length);
    for (uint32_t i = 0; i < sample->string.length; i++) {
        uint32_t page = sample->string.pages[i], *expected = sample->changes + sample->change_count;
        bool leaves = !draw(sample, 0, 5), was_resident = naive_remove(memory, page);
        uint32_t fed = leaves ? page | PAGE_LEAVES : page, count = 1, due = 0;
        if (!leaves && sample->frames && memory->length == sample->frames)
            expected[due++] = naive_take(memory, 0) | PAGE_LEAVES;
        if (!leaves)
            naive_push(memory, page);
        if (leaves == was_resident)
            expected[due++] = fed;
        const uint32_t *got = residency_filter(residency, &fed, &count);
        if (count != due || memcmp(got, expected, due * sizeof *got) != 0)
            ck_abort_msg("residency differs at reference %u", i);
        sample->change_count += due;
    }
}

// Every tenth is long enough for the FIFO of waiting pages to be renumbered.
static Sample sample_new(int round) {
    Sample sample = {arena_new(), g_rand_new_with_seed(round)};
    lay_out(&sample);
    sample.string = random_string(sample.arena, sample.random, round % 10 ? 1000 : 12000, PAGES);
    sample.frames = round % 3 == 1 ? 0 : draw(&sample, 1, 100);
    find_faults(&sample);
    return sample;
}

typedef struct {
    NaiveQueue waiting;
    int capacity;
    bool resident[POSITIONS];
} NaiveFifo;

static bool naive_offer(NaiveFifo *fifo, const Extent *extent, int64_t position) {
    if (!extent_holds(extent, position) || fifo->resident[position] ||
        naive_find(&fifo->waiting, position) >= 0)
        return false;
    naive_push(&fifo->waiting, position);
    if (fifo->waiting.length > fifo->capacity)
        naive_take(&fifo->waiting, 0);
    return true;
}

static void naive_group_fault(NaiveFifo *fifo, const Extent *extent, int64_t position, Group group,
                              bool classic, GroupResult *result) {
    GroupCounts *counts = &result->regions[extent->region];
    int ahead = naive_find(&fifo->waiting, position);
    counts->faults++;
    if (naive_remove(&fifo->waiting, position)) {
        counts->saved++;
        result->ahead += ahead;
    }
    for (uint32_t i = 0; ahead < 0 && classic && i < MAX(group.size, 1) && fifo->waiting.length;
         i++)
        naive_take(&fifo->waiting, 0);
    for (uint32_t i = 0; ahead < 0 && i < group.size; i++) {
        int64_t neighbour = position - group.before + i;
        if (classic && neighbour != position)
            naive_push(&fifo->waiting, neighbour);
        counts->prepaged += classic ? neighbour != position : naive_offer(fifo, extent, neighbour);
    }
    result->occupancy += fifo->waiting.length;
}

static void check_group_swap(int round, bool classic) {
    g_auto(Sample) sample = sample_new(round);
    Group groups[REGIONS];
    for (int region = 0; region < REGIONS; region++) {
        int size = draw(&sample, 0, round % 4 ? 9 : 150);
        groups[region] = (Group){size, draw(&sample, 0, MAX(size - 1, 0))};
    }
    NaiveFifo *fifo = ARENA_NEW(sample.arena, NaiveFifo, 1);
    fifo->capacity = draw(&sample, 1, 2 << round % 11);
    const uint32_t *fed = classic ? sample.string.pages : sample.changes;
    uint32_t count = classic ? sample.string.length : sample.change_count;
    GroupCounts expected_counts[REGIONS] = {0};
    GroupResult expected = {expected_counts};
    for (uint32_t i = 0; i < count; i++) {
        fifo->resident[position_of(&sample, fed[i])] = !(fed[i] & PAGE_LEAVES);
        if (!(fed[i] & PAGE_LEAVES))
            naive_group_fault(fifo, extent_of(&sample, fed[i]), position_of(&sample, fed[i]),
                              groups[fed[i] / REGION_PAGES], classic, &expected);
    }
    // Trials that run side by side must not disturb each other.
    GroupCounts counts[2][REGIONS] = {0};
    GroupTrial trials[] = {{groups, false, {counts[0]}}, {groups, true, {counts[1]}}};
    for (int i = 0; classic && i < 2; i++)
        classic_swap_feed(classic_swap_new(sample.arena, &sample.layout, &trials[i]), fed, count);
    if (!classic)
        group_swap_feed(group_swap_new(sample.arena, &sample.layout, fifo->capacity, trials, 2),
                        fed, count);
    for (int i = 0; i < 2; i++) {
        ck_assert_mem_eq(counts[i], expected_counts, sizeof expected_counts);
        ck_assert_uint_eq(trials[i].result.occupancy, expected.occupancy);
    }
    ck_assert_uint_eq(trials[1].result.ahead, expected.ahead);
}

START_TEST(group_swap_equals_its_twin) {
    for (int round = 0; round < 2 * ROUNDS; round++) {
        check_group_swap(round, false);
        check_group_swap(round, true);
    }
}
END_TEST

START_TEST(hyper_page_equals_its_twin) {
    for (int round = 1; round < 10; round++) {
        g_auto(Sample) sample = sample_new(round);
        const uint32_t *pages = sample.string.pages, length = sample.string.length;
        uint32_t size = draw(&sample, 1, 40), interval = draw(&sample, 1, 60), arrived = 0;
        for (uint32_t i = 0; i < length; i++) {
            bool seen[40] = {0};
            for (uint32_t j = i; j <= i + interval && j < length; j++) {
                uint64_t above = position_of(&sample, pages[j]) - position_of(&sample, pages[i]);
                if (above < size && !seen[above])
                    arrived += seen[above] = true;
            }
        }
        HyperPage *hyper = hyper_page_new(sample.arena, &sample.layout, size, 60);
        hyper_page_feed(hyper, pages, length);
        ck_assert_double_eq_tol(hyper_page_share(hyper, interval), (double)arrived / length / size,
                                1e-9);
    }
}
END_TEST

START_TEST(huge_pages_equal_their_twin) {
    for (int round = 0; round < ROUNDS; round++) {
        g_auto(Sample) sample = sample_new(round);
        int64_t size = 1 << round % 7;
        bool present[POSITIONS] = {0}, used_now[POSITIONS] = {0}, used_ever[POSITIONS] = {0};
        HugeCounts expected[REGIONS] = {0}, got[REGIONS] = {0};
        for (uint32_t *page = sample.changes; page < sample.changes + sample.change_count; page++) {
            if (*page & PAGE_LEAVES)
                continue;
            int64_t position = position_of(&sample, *page), first = position / size * size;
            const Extent *extent = extent_of(&sample, *page);
            HugeCounts *counts = &expected[extent->region];
            counts->faults++;
            if (!extent_holds(extent, first) || !extent_holds(extent, first + size - 1))
                continue;
            counts->saved += present[first] && !used_now[position];
            counts->wasted += (present[first] ? 0 : size) - !used_ever[position];
            if (used_now[position])
                memset(used_now + first, 0, size);
            present[first] = used_now[position] = used_ever[position] = true;
        }
        huge_pages_feed(huge_pages_new(sample.arena, &sample.layout, size), sample.changes,
                        sample.change_count, got);
        ck_assert_mem_eq(got, expected, sizeof got);
    }
}
END_TEST

// The naive predictors keep no tables: they look through the `count` faults so far.
static int64_t naive_stride(const Sample *sample, const uint32_t *faults, int count, int needed) {
    int64_t later = position_of(sample, faults[count - 1]), stride = 0;
    for (int i = count - 2; i >= 0 && needed; i--) {
        if (extent_of(sample, faults[i]) != extent_of(sample, faults[count - 1]))
            continue;
        int64_t step = later - position_of(sample, faults[i]);
        if (!step || (stride && step != stride))
            return 0;
        stride = step;
        later -= step;
        needed--;
    }
    return needed ? 0 : stride;
}

// Replaces the page by its commonest successor, the latest on a tie, and returns its probability.
static double naive_successor(const uint32_t *faults, int count, uint32_t *page, uint64_t needed) {
    uint32_t times[PAGES] = {0}, samples = 0, best = 0;
    for (int i = 1; i < count; i++) {
        if (faults[i - 1] == *page) {
            samples++;
            best = ++times[faults[i]] >= times[best] ? faults[i] : best;
        }
    }
    *page = best;
    return samples < needed ? -1 : (double)times[best] / samples;
}

static uint64_t naive_predict(const Sample *sample, NaiveFifo *fifo, const uint32_t *faults,
                              int count, Predictor predictor, const PrefetchSettings *settings) {
    uint32_t page = faults[count - 1];
    int64_t step = predictor == PREDICT_STRIDE
                       ? naive_stride(sample, faults, count, (int)settings->min_samples)
                       : predictor == PREDICT_NEXT;
    uint64_t fetched = 0;
    double probability = 1;
    for (int64_t i = 1; i <= (int64_t)settings->depth; i++) {
        if (predictor == PREDICT_SUCCESSOR)
            probability *= naive_successor(faults, count, &page, settings->min_samples);
        if (probability < settings->confidence)
            break;
        fetched += naive_offer(fifo, extent_of(sample, page), position_of(sample, page) + i * step);
    }
    return fetched;
}

static void check_predictor(Sample *sample, Predictor predictor, const PrefetchSettings *settings) {
    const uint32_t *fed = settings->tracks_residency ? sample->changes : sample->string.pages;
    uint32_t count = settings->tracks_residency ? sample->change_count : sample->string.length;
    uint32_t *faults = ARENA_NEW(sample->arena, uint32_t, count);
    NaiveFifo *fifo = ARENA_NEW(sample->arena, NaiveFifo, 1);
    fifo->capacity = (int)settings->fifo;
    PrefetchCounts expected = {0};
    for (uint32_t i = 0; i < count; i++) {
        int64_t position = position_of(sample, fed[i]);
        fifo->resident[position] = !(fed[i] & PAGE_LEAVES);
        if (fed[i] & PAGE_LEAVES)
            continue;
        faults[expected.faults++] = fed[i];
        expected.used += naive_remove(&fifo->waiting, position);
        expected.prefetched +=
            naive_predict(sample, fifo, faults, (int)expected.faults, predictor, settings);
        fifo->resident[position] = settings->tracks_residency;
    }
    Prefetcher *prefetcher = prefetcher_new(sample->arena, &sample->layout, predictor, settings);
    prefetcher_feed(prefetcher, fed, count);
    PrefetchCounts got = prefetcher_counts(prefetcher);
    ck_assert_uint_eq(got.faults, expected.faults);
    ck_assert_uint_eq(got.prefetched, expected.prefetched);
    ck_assert_uint_eq(got.used, expected.used);
}

START_TEST(predictors_equal_their_twins) {
    for (int round = 1; round < 10; round++) {
        g_auto(Sample) sample = sample_new(round);
        PrefetchSettings settings = {draw(&sample, 1, 6), draw(&sample, 1, 3),
                                     draw(&sample, 1, 9) / 10.0, draw(&sample, 1, 50), round % 2};
        check_predictor(&sample, PREDICT_NEXT, &settings);
        check_predictor(&sample, PREDICT_STRIDE, &settings);
        // The table is exact while no page has more successors than it keeps.
        for (uint32_t i = 1, *pages = sample.string.pages; i < sample.string.length; i++)
            pages[i] =
                (pages[i - 1] * 7 + draw(&sample, 0, 1) * draw(&sample, 0, SUCCESSORS_KEPT - 1)) %
                40;
        settings.tracks_residency = false;
        check_predictor(&sample, PREDICT_SUCCESSOR, &settings);
    }
}
END_TEST

typedef struct {
    bool cached[SPACING], marked[SPACING], touched[SPACING];
    int length, start, size, ahead;
    ReadaheadCounts counts;
} NaiveFile;

static void naive_read(NaiveFile *file, int start, int size, int ahead, bool remember) {
    for (int page = start; page < start + size && page < file->length; page++) {
        file->marked[page] |= !file->cached[page] && page == start + size - ahead;
        file->counts.read += !file->cached[page];
        file->cached[page] = true;
    }
    if (remember)
        file->start = start, file->size = size, file->ahead = ahead;
}

static void naive_marked_fault(NaiveFile *file, int page, int most) {
    int start = file->start + file->size, size = file->size, gap = page + 1;
    file->marked[page] = false;
    while (file->cached[gap])
        gap++;
    size = size < most / 16 ? 4 * size : MIN(2 * size, most);
    if (page == start - file->ahead)
        naive_read(file, start, size, size, true);
    else if (gap - page <= most)
        naive_read(file, gap, most, most, true);
}

static void naive_fault(NaiveFile *file, int page, int code_end, MapAdvice advice, int most) {
    file->counts.touched += !file->touched[page];
    file->touched[page] = true;
    file->counts.major_faults += !file->cached[page];
    if (file->cached[page]) {
        if (file->marked[page] && advice != ADVICE_RANDOM)
            naive_marked_fault(file, page, most);
    } else if (!most || (advice == ADVICE_RANDOM && !code_end)) {
        naive_read(file, page, 1, 0, false);
    } else if (advice == ADVICE_SEQUENTIAL) {
        naive_read(file, page, most, page ? 0 : most / 2, !page);
    } else if (code_end) {
        naive_read(file, page, MIN(most, code_end - page), 0, true);
    } else {
        naive_read(file, MAX(page - most / 2, 0), most, most / 4, true);
    }
}

START_TEST(readahead_equals_its_twin) {
    for (int round = 0; round < ROUNDS; round++) {
        g_auto(Sample) sample = sample_new(round);
        MapAdvice advice = round % ADVICE_COUNT;
        int most = draw(&sample, 0, round % 2 ? 12 : 100);
        NaiveFile *naive = ARENA_NEW(sample.arena, NaiveFile, REGIONS);
        ReadaheadFile files[REGIONS] = {0};
        for (int i = 0; i < REGIONS; i++) {
            const Extent *extent = &sample.layout.extents[i];
            files[i].pages = extent->first + extent->length - extent->origin + draw(&sample, 0, 50);
            naive[i].length = (int)files[i].pages;
        }
        for (uint32_t i = 0; i < sample.string.length; i++) {
            const Extent *extent = extent_of(&sample, sample.string.pages[i]);
            uint64_t end = extent->first + extent->length - extent->origin;
            naive_fault(&naive[extent->region],
                        (int)(position_of(&sample, sample.string.pages[i]) - extent->origin),
                        extent->executable ? (int)end : 0, advice, most);
        }
        ReadaheadCounts got[REGIONS] = {0};
        readahead_feed(readahead_new(sample.arena, &sample.layout, files, advice, most),
                       sample.string.pages, sample.string.length, got);
        for (int i = 0; i < REGIONS; i++)
            ck_assert_mem_eq(&got[i], &naive[i].counts, sizeof *got);
    }
}
END_TEST

SUITE(neighbours, group_swap_equals_its_twin, hyper_page_equals_its_twin,
      huge_pages_equal_their_twin, predictors_equal_their_twins, readahead_equals_its_twin);

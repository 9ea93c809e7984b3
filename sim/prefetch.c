#include "sim/prefetch.h"

#include "sim/prepager.h"

const char *const predictor_names[] = {"next", "stride", "successor", NULL};

typedef struct {
    uint64_t position, step; // of the last fault in a mapping
    uint64_t repeats;        // of that step
    bool begun;
} Stream;

// A page's commonest successors, commonest first. A new one takes the last place.
typedef struct {
    uint32_t pages[SUCCESSORS_KEPT], counts[SUCCESSORS_KEPT];
    uint32_t samples;
} Successors;

struct Prefetcher {
    const Layout *layout;
    Predictor predictor;
    PrefetchSettings settings;
    Prepager *prepager;
    Chunks memory;          // empty unless it tracks residency
    uint64_t faulting;      // the position
    Stream *streams;        // by extent
    Successors *successors; // by page
    uint32_t last_page;
    PrefetchCounts counts;
};

Prefetcher *prefetcher_new(Arena *arena, const Layout *layout, Predictor predictor,
                           const PrefetchSettings *settings) {
    Prefetcher *prefetcher = ARENA_NEW(arena, Prefetcher, 1);
    *prefetcher = (Prefetcher){layout, predictor, *settings,
                               prepager_new(arena, settings->fifo, false), chunks_new(arena)};
    if (predictor == PREDICT_STRIDE)
        prefetcher->streams = ARENA_NEW(arena, Stream, layout->extent_count);
    if (predictor == PREDICT_SUCCESSOR)
        prefetcher->successors = ARENA_NEW(arena, Successors, layout->page_count);
    return prefetcher;
}

static void fetch(Prefetcher *prefetcher, Span span) {
    if (span.first == prefetcher->faulting)
        span = (Span){span.first + 1, span.length - 1};
    prefetcher->counts.prefetched +=
        prepager_offer(prefetcher->prepager, span, &prefetcher->memory);
}

static void predict_next(Prefetcher *prefetcher, uint32_t page) {
    Place place = prefetcher->layout->places[page];
    fetch(prefetcher, span_around(&prefetcher->layout->extents[place.extent], place.position, 0,
                                  prefetcher->settings.depth));
}

static void predict_stride(Prefetcher *prefetcher, uint32_t page) {
    Place place = prefetcher->layout->places[page];
    Stream *stream = &prefetcher->streams[place.extent];
    uint64_t step = place.position - stream->position;
    uint64_t repeats = stream->begun ? (step == stream->step ? stream->repeats : 0) + 1 : 0;
    *stream = (Stream){place.position, step, repeats, true};
    if (repeats < prefetcher->settings.min_samples)
        return;
    const Extent *extent = &prefetcher->layout->extents[place.extent];
    uint64_t target = place.position + step;
    for (uint64_t i = 0; i < prefetcher->settings.depth && extent_holds(extent, target);
         i++, target += step)
        fetch(prefetcher, (Span){target, 1});
}

static void learn_successor(Successors *known, uint32_t page) {
    if (known->samples == UINT32_MAX)
        return;
    known->samples++;
    int place = 0;
    while (place < SUCCESSORS_KEPT - 1 && known->pages[place] != page)
        place++;
    uint32_t count = known->pages[place] == page ? known->counts[place] + 1 : 1;
    for (; place > 0 && known->counts[place - 1] <= count; place--) {
        known->pages[place] = known->pages[place - 1];
        known->counts[place] = known->counts[place - 1];
    }
    known->pages[place] = page;
    known->counts[place] = count;
}

static void predict_successors(Prefetcher *prefetcher, uint32_t page) {
    const PrefetchSettings *settings = &prefetcher->settings;
    if (prefetcher->counts.faults > 1)
        learn_successor(&prefetcher->successors[prefetcher->last_page], page);
    prefetcher->last_page = page;
    double probability = 1;
    for (uint64_t i = 0; i < settings->depth; i++) {
        const Successors *known = &prefetcher->successors[page];
        if (known->samples < settings->min_samples)
            return;
        probability *= (double)known->counts[0] / known->samples;
        if (probability < settings->confidence)
            return;
        page = known->pages[0];
        fetch(prefetcher, (Span){prefetcher->layout->places[page].position, 1});
    }
}

static void (*const predictors[PREDICTOR_COUNT])(Prefetcher *prefetcher, uint32_t page) = {
    [PREDICT_NEXT] = predict_next,
    [PREDICT_STRIDE] = predict_stride,
    [PREDICT_SUCCESSOR] = predict_successors,
};

void prefetcher_feed(Prefetcher *prefetcher, const uint32_t *pages, uint32_t count) {
    const Place *places = prefetcher->layout->places;
    for (uint32_t i = 0; i < count; i++) {
        chunks_look_ahead(&prefetcher->memory, places, pages, i, count);
        if (prefetcher->successors)
            LOOK_AHEAD(prefetcher->successors, pages, i, count);
        uint64_t position = places[pages[i] & ~PAGE_LEAVES].position;
        bool leaves = pages[i] & PAGE_LEAVES;
        if (prefetcher->settings.tracks_residency)
            chunks_set_resident(&prefetcher->memory, position, !leaves);
        if (leaves)
            continue;
        prefetcher->faulting = position;
        prefetcher->counts.faults++;
        prefetcher->counts.used += prepager_take(prefetcher->prepager, position) >= 0;
        predictors[prefetcher->predictor](prefetcher, pages[i]);
    }
}

PrefetchCounts prefetcher_counts(const Prefetcher *prefetcher) {
    return prefetcher->counts;
}

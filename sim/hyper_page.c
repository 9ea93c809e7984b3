// A reference adds its page to the hyper-pages of the references just before it, back to its own
// page's last one: anything earlier has that page already.
#include "sim/hyper_page.h"

struct HyperPage {
    const Place *places;
    uint64_t size, references;
    uint32_t max_interval, newest;
    uint64_t recent[2 * MAX_INTERVAL]; // positions, newest first; stored twice, so as not to wrap
    uint64_t arrivals[MAX_INTERVAL];   // by interval - 1
};

HyperPage *hyper_page_new(Arena *arena, const Layout *layout, uint64_t size,
                          uint32_t max_interval) {
    HyperPage *hyper = ARENA_NEW(arena, HyperPage, 1);
    hyper->places = layout->places;
    hyper->size = size;
    hyper->max_interval = max_interval;
    return hyper;
}

void hyper_page_feed(HyperPage *hyper, const uint32_t *pages, uint32_t count) {
    uint64_t size = hyper->size;
    for (uint32_t i = 0; i < count; i++) {
        LOOK_AHEAD(hyper->places, pages, i, count);
        uint64_t position = hyper->places[pages[i]].position;
        const uint64_t *earlier = &hyper->recent[hyper->newest];
        uint32_t reach = MIN(hyper->references, hyper->max_interval);
        for (uint32_t back = 0; back < reach && earlier[back] != position; back++)
            if (position - earlier[back] < size)
                hyper->arrivals[back]++;
        hyper->newest = (hyper->newest ? hyper->newest : MAX_INTERVAL) - 1;
        hyper->recent[hyper->newest] = hyper->recent[hyper->newest + MAX_INTERVAL] = position;
        hyper->references++;
    }
}

double hyper_page_share(const HyperPage *hyper, uint32_t interval) {
    uint64_t pages = hyper->references;
    for (uint32_t back = 0; back < interval; back++)
        pages += hyper->arrivals[back];
    return pages ? (double)pages / (double)hyper->references / (double)hyper->size : 0;
}

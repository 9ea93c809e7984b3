// PTRAC's hyper-page: how soon a page-in is followed by the pages above it.
#pragma once

#include "sim/pages.h"

// Each reference looks back over this many at most.
enum { MAX_INTERVAL = 1000 };

typedef struct HyperPage HyperPage;

// A hyper-page is the `size` pages from a referenced one upward; `size` is at most MAX_REACH.
HyperPage *hyper_page_new(Arena *arena, const Layout *layout, uint64_t size, uint32_t max_interval);
void hyper_page_feed(HyperPage *hyper, const uint32_t *pages, uint32_t count);
// The mean share of a hyper-page that was referenced within the next `interval` references.
double hyper_page_share(const HyperPage *hyper, uint32_t interval);

// The string that the simulations see, with one number for each page, as formats without regions
// need it. An imported string keeps its page numbers. In a recording those repeat across files and
// processes, so its pages go by their ids.
#pragma once

#include "src/simulate/references.h"

enum { MOST_NUMBERS = 2048 };

typedef void NumberConsumer(void *state, const uint64_t *numbers, uint32_t count);

// One pass, in blocks of at most MOST_NUMBERS.
bool numbers_feed(const Query *query, NumberConsumer *consume, void *state, GError **error);

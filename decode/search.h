#pragma once

#include <stddef.h>

// A binary search for the first `index` from `first` on at which `condition` holds, or `end` if
// there is none before that. Once the condition holds, it must hold for every later index.
#define FIRST_WHERE(index, first, end, condition)                                                  \
    ({                                                                                             \
        size_t low_ = (first), high_ = (end);                                                      \
        while (low_ < high_) {                                                                     \
            size_t index = low_ + (high_ - low_) / 2; /* NOLINT(bugprone-macro-parentheses) */     \
            if (condition)                                                                         \
                high_ = (index);                                                                   \
            else                                                                                   \
                low_ = (index) + 1;                                                                \
        }                                                                                          \
        low_;                                                                                      \
    })

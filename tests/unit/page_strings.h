// Seeded reference strings, and the plain queue that the naive models keep their pages in.
#pragma once

#include "sim/policy.h"

typedef struct {
    uint32_t *pages;
    uint32_t length, page_count;
} PageString;

// A mix of hot pages, runs in both directions, strides, replays and uniform draws.
PageString random_string(Arena *arena, GRand *random, uint32_t length, uint32_t page_count);
// Feeds the string in blocks of uneven lengths.
uint64_t policy_misses(PolicyId policy, PageString string, uint64_t frames);

enum { NAIVE_ROOM = 4096 };

// The oldest item is first.
typedef struct {
    int length;
    int64_t items[NAIVE_ROOM];
} NaiveQueue;

int naive_find(const NaiveQueue *queue, int64_t item); // -1 if it is not there
void naive_push(NaiveQueue *queue, int64_t item);
int64_t naive_take(NaiveQueue *queue, int index);
bool naive_remove(NaiveQueue *queue, int64_t item); // whether it was there

// A kind of advice is one file: a function that looks for it, and a descriptor that it adds with
// REGISTER(advisers, descriptor). It runs a simulation only once the survey gives it cause to.
#pragma once

#include "src/fix/advice/survey.h"

// Rough microseconds, which put findings of different kinds in one ranking.
enum { COST_OF_FAULT = 1, COST_OF_READ_PAGE = 10, COST_OF_MAJOR = 80 };

// It owns the four sentences.
typedef struct {
    const char *kind;
    const char *subject; // a file, region or function
    char *title, *evidence, *gain, *action;
    const char *measure; // what `before` and `after` count
    uint64_t before, after;
    uint64_t worth; // the cost that it saves
} Finding;

typedef struct {
    const char *topic;
    Needs needs;
    bool (*examine)(const Survey *survey, GArray *findings, GError **error);
    bool takes_samples; // it holds where only one page in N was watched
} Adviser;

const Adviser *adviser_at(size_t index);

// Whether saving so many minor faults would be noticed.
static inline bool faults_matter(const Survey *survey, uint64_t faults) {
    enum { FEWEST = 8192, OF_ALL_FAULTS = 10, OF_ALL_TIME = 1000 };
    uint64_t microseconds = survey->info->elapsed / 1000;
    return faults >= FEWEST && faults >= survey->page_ins / OF_ALL_FAULTS &&
           faults * COST_OF_FAULT >= microseconds / OF_ALL_TIME;
}

// Fewer major faults than this are no cold start to speak of.
enum { FEWEST_MAJOR_FAULTS = 24 };

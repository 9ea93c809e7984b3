// The rules of mm/filemap.c and mm/readahead.c, as they act on mapped files.
//
// A miss reads a window around the fault, and marks a page in its last quarter. A fault on a marked
// page reads the next window ahead of need, and marks its first page, so a scan misses only once.
// Code is read from the fault upward, with no mark. No read leaves the mapping. Each file counts
// its misses less its hits, and above a limit reads single pages. Only a fault can be a hit, so it
// also matters which pages fault-around has mapped.
#include "sim/readahead.h"

#include "sim/chunks.h"
#include "sim/rank.h"

const char *const map_advice_names[] = {"normal", "random", "sequential", NULL};

enum { MISSES_TO_GIVE_UP = 100, MAX_MISSES = 1000, HEADER_PAGES = 4 };

// Page numbers, not positions. The last `ahead` pages begin at the mark.
typedef struct {
    uint64_t start, size, ahead;
} Window;

typedef struct {
    Window window;
    uint32_t misses;
    bool is_open;
} FileState;

struct Readahead {
    const Layout *layout;
    const ReadaheadFile *files;
    ReadaheadSettings settings;
    FileState *states;
    Chunks cache; // marked: for readahead
    Chunks table; // resident: mapped; marked: touched
};

// One reference, with all that bears on it.
typedef struct {
    Readahead *model;
    FileState *state;
    ReadaheadCounts *counts;
    uint64_t origin, number;
    uint64_t first, end; // the page numbers that may be read
    bool is_code;
} Fault;

Readahead *readahead_new(Arena *arena, const Layout *layout, const ReadaheadFile *files,
                         const ReadaheadSettings *settings) {
    Readahead *model = ARENA_NEW(arena, Readahead, 1);
    *model = (Readahead){layout,
                         files,
                         *settings,
                         ARENA_NEW(arena, FileState, layout->region_count),
                         chunks_new(arena),
                         chunks_new(arena)};
    return model;
}

static Chunk *cache_chunk(const Fault *fault, uint64_t number) {
    return chunk_at(&fault->model->cache, fault->origin + number);
}

static bool is_cached(const Fault *fault, uint64_t number) {
    return cache_chunk(fault, number)->resident & chunk_bit(number);
}

static void read_pages(const Fault *fault, Window window) {
    uint64_t end = MIN(window.start + window.size, fault->end);
    uint64_t mark = window.start + window.size - window.ahead;
    if (mark < end && !is_cached(fault, mark))
        cache_chunk(fault, mark)->marked |= chunk_bit(mark);
    for (Span span = {window.start, MAX(end, window.start) - window.start}; span.length;) {
        Chunk *chunk = cache_chunk(fault, span.first);
        uint64_t absent = span_take(&span) & ~chunk->resident;
        chunk->resident |= absent;
        fault->counts->read += count_bits(absent);
    }
}

static void open_window(const Fault *fault, Window window) {
    fault->state->window = window;
    read_pages(fault, window);
}

static uint64_t next_size(uint64_t size, uint64_t most) {
    return size < most / 16 ? 4 * size : MIN(2 * size, most);
}

// The first page from `number` that is not cached, or `limit`.
static uint64_t next_absent(const Fault *fault, uint64_t number, uint64_t limit) {
    while (number < limit && is_cached(fault, number))
        number++;
    return number;
}

static void read_ahead(const Fault *fault) {
    uint64_t most = fault->model->settings.window;
    Window last = fault->state->window;
    uint64_t start = last.start + last.size, size = last.size;
    if (fault->number != start - last.ahead) {
        start = next_absent(fault, fault->number + 1, fault->number + 1 + most);
        size = start - fault->number + most;
        if (start - fault->number > most)
            return;
    }
    size = next_size(size, most);
    open_window(fault, (Window){start, size, size});
}

static bool counts_misses(const Fault *fault) {
    return fault->model->settings.advice == ADVICE_NORMAL && !fault->is_code;
}

static void miss(const Fault *fault) {
    uint64_t most = fault->model->settings.window, number = fault->number;
    MapAdvice advice = fault->model->settings.advice;
    fault->counts->major_faults++;
    if (counts_misses(fault) && fault->state->misses < MAX_MISSES)
        fault->state->misses++;
    if (!most || advice == ADVICE_RANDOM ||
        (counts_misses(fault) && fault->state->misses > MISSES_TO_GIVE_UP))
        read_pages(fault, (Window){number, 1});
    else if (advice == ADVICE_SEQUENTIAL && number == 0)
        open_window(fault, (Window){0, most, most / 2});
    else if (advice == ADVICE_SEQUENTIAL)
        read_pages(fault, (Window){number, most});
    else if (fault->is_code)
        open_window(fault, (Window){number, MIN(most, fault->end - number)});
    else
        open_window(fault, (Window){number - MIN(most / 2, number - fault->first), most, most / 4});
}

static void hit(const Fault *fault) {
    Chunk *chunk = cache_chunk(fault, fault->number);
    if (counts_misses(fault) && fault->state->misses)
        fault->state->misses--;
    if (chunk->marked & chunk_bit(fault->number) &&
        fault->model->settings.advice != ADVICE_RANDOM) {
        chunk->marked ^= chunk_bit(fault->number);
        read_ahead(fault);
    }
}

static uint64_t mapped_around(const Fault *fault) {
    uint32_t around = fault->model->settings.fault_around;
    const Chunk *chunk = cache_chunk(fault, fault->number);
    uint64_t neighbours = span_take(&(Span){fault->number / around * around, around});
    return (neighbours & chunk->resident & ~chunk->marked) | chunk_bit(fault->number);
}

static void open_file(const Fault *fault, const ReadaheadFile *file) {
    fault->state->is_open = true;
    if (!file->is_loaded)
        return;
    Fault header = *fault;
    header.end = file->pages ? file->pages : HEADER_PAGES;
    uint64_t size = CLAMP(fault->model->settings.window, 1, HEADER_PAGES);
    open_window(&header, (Window){0, size, size - 1});
}

static void touch(Readahead *model, Place place, ReadaheadCounts *counts) {
    const Extent *extent = &model->layout->extents[place.extent];
    const ReadaheadFile *file = &model->files[extent->region];
    if (file->is_skipped)
        return;
    Chunk *entries = chunk_at(&model->table, place.position);
    uint64_t bit = chunk_bit(place.position), number = place.position - extent->origin;
    counts[extent->region].touched += !(entries->marked & bit);
    entries->marked |= bit;
    if (entries->resident & bit)
        return;

    uint64_t first = extent->first - extent->origin;
    uint64_t end = MIN(first + extent->length, file->pages ? file->pages : UINT64_MAX);
    Fault fault = {model,
                   &model->states[extent->region],
                   &counts[extent->region],
                   extent->origin,
                   number,
                   MIN(first, number),
                   MAX(end, number + 1),
                   extent->executable};
    if (!fault.state->is_open)
        open_file(&fault, file);
    if (is_cached(&fault, number))
        hit(&fault);
    else
        miss(&fault);
    entries->resident |= mapped_around(&fault);
}

void readahead_feed(Readahead *readahead, const uint32_t *pages, uint32_t count,
                    ReadaheadCounts *files) {
    for (uint32_t i = 0; i < count; i++)
        if (!(pages[i] & PAGE_LEAVES))
            touch(readahead, readahead->layout->places[pages[i]], files);
}

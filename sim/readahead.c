// The rules of mm/filemap.c and mm/readahead.c, as they act on mapped files.
//
// A miss reads a window around the fault, and marks the page that begins its last quarter. A fault
// on a marked page reads the next window ahead of need and marks its first page, so a scan misses
// only once. Code is read from the fault upward, within its mapping, whatever the advice.
//
// Two parts of the kernel are left out because they cancel. It gives up on a file whose misses far
// exceed its hits, but each page that fault-around maps counts as a hit. And fault-around never
// maps a marked page, so it hides no fault that matters here.
#include "sim/readahead.h"

#include "sim/chunks.h"
#include "sim/rank.h"

const char *const map_advice_names[] = {"normal", "random", "sequential", NULL};

enum { HEADER_PAGES = 4 }; // what a short read() at a file's start brings in

// In page numbers of the file. The last `ahead` pages begin at the mark.
typedef struct {
    uint64_t start, size, ahead;
} Window;

struct Readahead {
    const Layout *layout;
    const ReadaheadFile *files;
    MapAdvice advice;
    uint64_t most;   // pages in a window
    Window *windows; // by file: the latest
    Chunks cache;    // marked: to set off readahead
    Chunks touched;
};

typedef struct {
    Readahead *model;
    Window *window;
    ReadaheadCounts *counts;
    uint64_t origin, number;
    uint64_t file_end, mapping_end;
    bool is_code;
} Fault;

Readahead *readahead_new(Arena *arena, const Layout *layout, const ReadaheadFile *files,
                         MapAdvice advice, uint32_t window) {
    Readahead *model = ARENA_NEW(arena, Readahead, 1);
    *model = (Readahead){.layout = layout,
                         .files = files,
                         .advice = advice,
                         .most = window,
                         .windows = ARENA_NEW(arena, Window, layout->region_count),
                         .cache = chunks_new(arena),
                         .touched = chunks_new(arena)};
    return model;
}

static Chunk *cache_chunk(const Fault *fault, uint64_t number) {
    return chunk_at(&fault->model->cache, fault->origin + number);
}

static bool is_cached(const Fault *fault, uint64_t number) {
    return cache_chunk(fault, number)->resident & chunk_bit(number);
}

static void read_pages(const Fault *fault, Window window) {
    uint64_t end = MIN(window.start + window.size, fault->file_end);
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
    *fault->window = window;
    read_pages(fault, window);
}

static void read_ahead(const Fault *fault) {
    uint64_t most = fault->model->most;
    uint64_t start = fault->window->start + fault->window->size, size = fault->window->size;
    if (fault->number != start - fault->window->ahead) {
        // The mark is an earlier window's: go on from the end of what is cached there.
        for (start = fault->number + 1; is_cached(fault, start); start++)
            if (start - fault->number >= most)
                return;
        size = most;
    }
    size = size < most / 16 ? 4 * size : MIN(2 * size, most);
    open_window(fault, (Window){start, size, size});
}

static void miss(const Fault *fault) {
    uint64_t most = fault->model->most, number = fault->number;
    MapAdvice advice = fault->model->advice;
    fault->counts->major_faults++;
    if (!most || (advice == ADVICE_RANDOM && !fault->is_code))
        read_pages(fault, (Window){number, 1});
    else if (advice == ADVICE_SEQUENTIAL && number == 0)
        open_window(fault, (Window){0, most, most / 2});
    else if (advice == ADVICE_SEQUENTIAL)
        read_pages(fault, (Window){number, most});
    else if (fault->is_code)
        open_window(fault, (Window){number, MIN(most, fault->mapping_end - number)});
    else
        open_window(fault, (Window){number - MIN(most / 2, number), most, most / 4});
}

static void take_fault(const Fault *fault) {
    Chunk *chunk = cache_chunk(fault, fault->number);
    uint64_t bit = chunk_bit(fault->number);
    if (!(chunk->resident & bit)) {
        miss(fault);
    } else if (chunk->marked & bit && fault->model->advice != ADVICE_RANDOM) {
        chunk->marked ^= bit;
        read_ahead(fault);
    }
}

static void touch(Readahead *model, Place place, ReadaheadCounts *counts) {
    const Extent *extent = &model->layout->extents[place.extent];
    const ReadaheadFile *file = &model->files[extent->region];
    if (file->is_skipped)
        return;
    uint64_t number = place.position - extent->origin;
    uint64_t mapping_end = MAX(extent->first + extent->length - extent->origin, number + 1);
    Fault fault = {.model = model,
                   .window = &model->windows[extent->region],
                   .counts = &counts[extent->region],
                   .origin = extent->origin,
                   .number = number,
                   .file_end = number < file->pages ? file->pages : mapping_end,
                   .mapping_end = mapping_end,
                   .is_code = extent->executable};
    if (file->is_loaded && !fault.counts->touched) {
        uint64_t size = CLAMP(model->most, 1, HEADER_PAGES);
        open_window(&fault, (Window){0, size, size - 1});
    }
    // A page that was read and then copied has two ids.
    Chunk *touched = chunk_at(&model->touched, place.position);
    fault.counts->touched += !(touched->resident & chunk_bit(number));
    touched->resident |= chunk_bit(number);
    take_fault(&fault);
}

void readahead_feed(Readahead *readahead, const uint32_t *changes, uint32_t count,
                    ReadaheadCounts *files) {
    const Place *places = readahead->layout->places;
    for (uint32_t i = 0; i < count; i++) {
        chunks_look_ahead(&readahead->cache, places, changes, i, count);
        chunks_look_ahead(&readahead->touched, places, changes, i, count);
        if (!(changes[i] & PAGE_LEAVES))
            touch(readahead, places[changes[i]], files);
    }
}

// Pages that come or go without a fault: mincore shows it for files, pagemap for anonymous memory.
// A sweep sees the present while the scene is a little behind, so what it finds goes through the
// queue as events, and takes its place among the faults.
#include "src/record/clock.h"
#include "src/record/scene/state.h"

#include <fcntl.h>
#include <sys/sysinfo.h>
#include <unistd.h>

enum { MAX_SWEPT_PAGES = 1 << 22, PAGES_AT_ONCE = 4096 };
static const uint64_t PAGEMAP_SWAPPED = 1ULL << 62, FAULT_SETTLED = 100 * MILLISECOND;

static uint64_t swept_pages(uint64_t size) {
    return MIN(pages_in_bytes(size), MAX_SWEPT_PAGES);
}

void scene_evicted(Scene *scene, int fd) {
    struct stat status;
    Residency residency;
    if (fstat(fd, &status) || !residency_open(&residency, fd, swept_pages(status.st_size)))
        return;
    uint8_t *pages = g_malloc0(residency.pages);
    residency_read(&residency, 0, residency.pages, pages);
    g_hash_table_insert(scene->evicted,
                        g_memdup2(&(FileKey){status.st_dev, status.st_ino}, sizeof(FileKey)),
                        g_bytes_new_take(pages, residency.pages));
    residency_close(&residency);
}

void sweeps_stop(KnownFile *file) {
    residency_close(&file->residency);
    g_clear_pointer(&file->pages, g_free);
    g_clear_pointer(&file->mapped, address_space_free);
}

// Takes in the pages that the file has gained, as they are now.
static bool widen(KnownFile *file, uint64_t pages) {
    uint64_t had = file->residency.pages;
    residency_close(&file->residency);
    if (!residency_open(&file->residency, file->fd, pages))
        return false;
    file->pages = g_realloc(file->pages, pages);
    if (pages > had && !residency_read(&file->residency, had, pages - had, file->pages + had))
        return false;
    for (uint64_t page = had; page < pages; page++)
        file->pages[page] &= CACHED;
    return true;
}

static void begin_sweeping(Scene *scene, KnownFile *file) {
    struct stat status;
    if (file->fd < 0 || fstat(file->fd, &status) || !widen(file, swept_pages(status.st_size))) {
        sweeps_stop(file);
        return;
    }
    FileKey key = {status.st_dev, status.st_ino};
    GBytes *evicted = g_hash_table_lookup(scene->evicted, &key);
    size_t known = 0;
    const uint8_t *baseline = evicted ? g_bytes_get_data(evicted, &known) : NULL;
    File *row = tables_change(scene->tables, TABLE_FILES, file->row);
    row->traits |= FILE_SWEPT;
    for (uint64_t page = 0; page < file->residency.pages; page++) {
        if (page < known)
            file->pages[page] = baseline[page] & CACHED;
        row->resident += file->pages[page];
    }
    if (pages_in_bytes(status.st_size) > MAX_SWEPT_PAGES)
        scene_note(scene, NOTE_UNWATCHED, 0,
                   "Page-outs and readahead were watched only in the first "
                   "%d pages of %s",
                   MAX_SWEPT_PAGES, tables_string(scene->tables, row->path));
    file->mapped = address_space_new();
}

void sweeps_watch(Scene *scene, KnownFile *file, uint32_t id) {
    if (!file->was_mapped) {
        file->was_mapped = true;
        begin_sweeping(scene, file);
        g_ptr_array_add(scene->swept, file);
    }
    const Mapping *mapping = scene_mapping(scene, id);
    if (file->mapped)
        address_space_set(file->mapped, mapping->offset, mapping_offset_of(mapping, mapping->end),
                          id);
}

typedef struct {
    Scene *scene;
    Queue *queue;
    bool has_news;
    const Tracee *process; // whose anonymous pages are being swept
    int pagemap;
} Sweep;

static void *add_news(Sweep *sweep, Event head) {
    sweep->has_news = true;
    return queue_add(sweep->queue, head);
}

static void sweep_file(Sweep *sweep, KnownFile *file) {
    uint8_t now[PAGES_AT_ONCE];
    for (uint64_t first = 0; first < file->residency.pages; first += PAGES_AT_ONCE) {
        uint64_t count = MIN(file->residency.pages - first, PAGES_AT_ONCE);
        uint8_t *known = file->pages + first, changed = 0;
        if (!residency_read(&file->residency, first, count, now))
            return;
        for (uint64_t i = 0; i < count; i++)
            changed |= known[i] ^ now[i];
        ResidencyEvent *run = NULL;
        for (uint64_t i = 0; changed & CACHED && i < count; i++) {
            if (!((known[i] ^ now[i]) & CACHED))
                continue;
            known[i] ^= CACHED;
            if (!run || run->event.detail != (now[i] & CACHED) ||
                run->first + run->count != first + i) {
                Event head = {sizeof *run, SAW_RESIDENCY, now[i] & CACHED, .time = clock_now()};
                run = add_news(sweep, head);
                *run = (ResidencyEvent){head, file->row, first + i};
            }
            run->count++;
        }
    }
}

// Returns false once the file is deleted: holding it would keep its disk space from the program.
static bool visit_file(Sweep *sweep, KnownFile *file) {
    struct stat status;
    if (!file->mapped || fstat(file->fd, &status) || !status.st_nlink) {
        sweeps_stop(file);
        file_let_go(file);
        return false;
    }
    if (swept_pages(status.st_size) > file->residency.pages &&
        !widen(file, swept_pages(status.st_size)))
        sweeps_stop(file);
    else
        sweep_file(sweep, file);
    return true;
}

static void sweep_cells(void *context, uint64_t first, uint32_t *cells, size_t count) {
    Sweep *sweep = context;
    uint64_t entries[CHUNK_PAGES];
    Event head = {sizeof(SampleEvent), SAW_SWAPPED, .pid = sweep->process->pid,
                  .time = clock_now()};
    ssize_t size =
        pread(sweep->pagemap, entries, count * sizeof *entries, (off_t)(first * sizeof *entries));
    for (ssize_t i = 0; i < size / (ssize_t)sizeof *entries; i++)
        if (entries[i] & PAGEMAP_SWAPPED && cells[i] & PAGE_TOUCHED && !(cells[i] & PAGE_SWAPPED))
            *(SampleEvent *)add_news(sweep, head) =
                (SampleEvent){head, (first + i) << sweep->scene->page_shift};
}

static void sweep_swap(Sweep *sweep) {
    GHashTableIter all;
    g_hash_table_iter_init(&all, sweep->scene->processes);
    for (Tracee *process; g_hash_table_iter_next(&all, NULL, (void **)&process);) {
        sweep->process = process;
        sweep->pagemap = tracee_pagemap(process);
        page_array_visit(&process->pages, 0, UINT64_MAX, sweep_cells, sweep);
    }
}

// A thread's next fault does this too, but its last may have no next for a long time.
static void check_settled_fault(G_GNUC_UNUSED void *tid, void *thread, void *context) {
    Scene *scene = context;
    if (scene->origin + ((Thread *)thread)->fault.clock + FAULT_SETTLED < clock_now())
        check_page_size(scene, thread);
}

bool scene_sweep(Scene *scene, Queue *queue) {
    Sweep sweep = {scene, queue};
    g_hash_table_foreach(scene->threads, check_settled_fault, scene);
    for (unsigned i = scene->swept->len; i--;)
        if (!visit_file(&sweep, scene->swept->pdata[i]))
            g_ptr_array_remove_index_fast(scene->swept, i);
    // Where the supervisor sends anonymous pages to swap, their leaving is no news.
    struct sysinfo system;
    if (!(tables_info(scene->tables)->traits & TRAIT_ANON_REUSE) && !sysinfo(&system) &&
        system.freeswap < system.totalswap)
        sweep_swap(&sweep);
    return sweep.has_news;
}

static void record_sweep(Scene *scene, uint32_t process, uint32_t mapping, uint64_t address,
                         uint32_t flags) {
    uint32_t task = g_array_index(scene->first_tasks, uint32_t, process);
    mapping = labelled_page(scene, process, mapping, address);
    if (task && tables_process(scene->tables, process)->pid &&
        is_in_sample(scene, scene_mapping(scene, mapping), address))
        store_add(scene->store, record_make(scene->now, address, flags, task, 0, mapping));
}

void on_residency(Scene *scene, const ResidencyEvent *change) {
    KnownFile *file = scene->files->pdata[change->file];
    bool came_in = change->event.detail;
    if (came_in)
        ((File *)tables_change(scene->tables, TABLE_FILES, file->row))->read_in += change->count;
    for (uint64_t page = change->first; file->mapped && page < change->first + change->count;
         page++) {
        if (came_in && file->pages[page] & CACHED_FAULTED)
            continue;
        if (!came_in)
            file->pages[page] = (file->pages[page] & CACHED) | CACHED_EVICTED;
        uint64_t offset = page << scene->page_shift;
        const Piece *piece = address_space_find(file->mapped, offset);
        if (!piece)
            continue;
        const Mapping *mapping = scene_mapping(scene, piece->mapping);
        record_sweep(scene, mapping->process, piece->mapping,
                     mapping->start + offset - mapping->offset,
                     came_in ? EVENT_IN | FLAG_ASYN : EVENT_OUT | FLAG_OUT);
    }
}

void on_swapped(Scene *scene, const SampleEvent *swapped) {
    Tracee *process = find_process(scene, (pid_t)swapped->event.pid);
    const Piece *piece = process ? address_space_find(process->space, swapped->address) : NULL;
    if (!piece)
        return;
    uint32_t *state = page_array_cell(&process->pages, swapped->address >> scene->page_shift);
    if (*state & PAGE_SWAPPED)
        return;
    *state = PAGE_TOUCHED | PAGE_PRIVATE | PAGE_SWAPPED;
    record_sweep(scene, process->row, piece->mapping, swapped->address,
                 EVENT_OUT | FLAG_OUT | FLAG_PRIVATE);
}

// What gives faults their meaning: mappings, processes and threads, and the ends of major faults.
// It has rings of its own, so that a storm of faults cannot crowd it out.
#include "src/record/source/perf_rings.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/sysmacros.h>

enum { RING_SIZE = 1 << 20 };

typedef struct {
    struct perf_event_header header;
    uint32_t pid, tid;
    uint64_t start, length, offset;
    uint32_t major, minor;
    uint64_t inode, generation;
    uint32_t protection, flags;
    char path[];
} MapRecord;

typedef struct {
    struct perf_event_header header;
    uint32_t pid, parent_pid, tid, parent_tid;
} TaskRecord;

static void read_map(const MapRecord *record, Event stamp, Queue *queue) {
    const char *path = strcmp(record->path, "//anon") ? record->path : "";
    size_t path_size = strlen(path) + 1;
    stamp.type = SAW_MAP;
    stamp.size = sizeof(MapEvent) + path_size;
    MapEvent *event = queue_add(queue, stamp);
    event->start = record->start;
    event->end = record->start + record->length;
    event->offset = record->offset;
    event->device = makedev(record->major, record->minor);
    event->inode = record->inode;
    event->generation = record->generation;
    event->traits = record->protection | (record->flags & MAP_SHARED ? MAPPING_SHARED : 0) |
                    (record->flags & MAP_HUGETLB ? MAPPING_HUGE : 0);
    memcpy(event->path, path, path_size);
}

static void read_task(const TaskRecord *record, Event stamp, Queue *queue) {
    bool is_fork = record->header.type == PERF_RECORD_FORK;
    ForkEvent *event = queue_add(queue, (Event){sizeof *event, is_fork ? SAW_FORK : SAW_EXIT, 0,
                                                record->pid, record->tid, stamp.time});
    event->parent_pid = record->parent_pid;
    event->parent_tid = record->parent_tid;
}

static void read_other(G_GNUC_UNUSED void *state, const struct perf_event_header *record,
                       Event stamp, Queue *queue) {
    const NameRecord *renamed = (const NameRecord *)record;
    switch (record->type) {
    case PERF_RECORD_MMAP2:
        read_map((const MapRecord *)record, stamp, queue);
        break;
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        read_task((const TaskRecord *)record, stamp, queue);
        break;
    case PERF_RECORD_COMM:
        stamp.type = record->misc & PERF_RECORD_MISC_COMM_EXEC ? SAW_EXEC : SAW_RENAME;
        stamp.pid = renamed->pid;
        stamp.tid = renamed->tid;
        queue_add_text(queue, stamp, renamed->name);
        break;
    default:
        queue_add_loss(queue, record, stamp);
    }
}

static void read_major_end(G_GNUC_UNUSED void *state, const PerfSample *sample, Queue *queue,
                           G_GNUC_UNUSED Pressure pressure) {
    Event head = sample->event;
    head.type = SAW_MAJOR_END;
    queue_add_sample(queue, head, sample->address, (Registers){0}, NULL, 0, PRESSURE_NONE);
}

static bool open_sideband(Source *source, const Target *target, GError **error) {
    PerfEvent majors = {{
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_PAGE_FAULTS_MAJ,
        .sample_type = PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_PAGE_SIZE,
        .mmap = true,
        .mmap2 = true,
        .mmap_data = true,
        .comm = true,
        .comm_exec = true,
        .task = true,
    }};
    PerfReader reader = {read_major_end, read_other, .ring_size = perf_ring_budget(0.1, RING_SIZE)};
    return (source->rings = perf_rings_open(target, &majors, 1, &reader, error));
}

static bool is_deserted(const Source *source) {
    return perf_rings_deserted(source->rings);
}

const SourceType sideband_source = {
    .name = "sideband", .open = open_sideband, .is_deserted = is_deserted};

// The traced program can write anywhere in the pool, so every index from there is checked.
#include "src/record/step_log.h"

#include "src/record/clock.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

typedef struct {
    uint32_t pid, tid;
    uint32_t chunk;
    uint32_t read, readable;
    bool has_begun;
} Lane;

struct StepLog {
    int fd;
    StepPool *pool;
    char *address;
    bool counts_cycles, is_closed;
    TickLine line, earlier, earliest; // the rate is measured since `earliest`
    double ticks_per_nanosecond;
    uint32_t lanes_begun;
    GPtrArray *lanes, *active; // the second has those that may have steps to read
    bool is_held[POOL_CHUNKS];
};

// The kernel uses the cycle counter for its own clock only if that is steady and the same on all
// CPUs.
static bool can_count_cycles(void) {
    g_autofree char *name = NULL;
    g_file_get_contents("/sys/devices/system/clocksource/clocksource0/current_clocksource", &name,
                        NULL, NULL);
    return !g_strcmp0(name, "tsc\n");
}

// Of a few tries, the one least disturbed.
static TickLine read_both_clocks(void) {
    TickLine best = {0};
    for (uint64_t try = 0, shortest = UINT64_MAX; try < 4; try++) {
        uint64_t before = read_cycles(), time = clock_now(), took = read_cycles() - before;
        if (took < shortest) {
            shortest = took;
            best = (TickLine){before + took / 2, time};
        }
    }
    return best;
}

static void draw_line(StepLog *log) {
    if (!log->counts_cycles) {
        uint64_t now = clock_now();
        log->line = (TickLine){now, now, INT64_C(1) << RATE_BITS};
        log->ticks_per_nanosecond = 1;
        return;
    }
    log->line = read_both_clocks();
    log->line.rate = (int64_t)(((__int128)(log->line.time - log->earliest.time) << RATE_BITS) /
                               MAX(log->line.ticks - log->earliest.ticks, 1));
    log->ticks_per_nanosecond = (double)(INT64_C(1) << RATE_BITS) / (double)log->line.rate;
    // NTP changes the rate, so it is taken over the last second or two.
    if (log->line.time - log->earlier.time > SECOND) {
        log->earliest = log->earlier;
        log->earlier = log->line;
    }
}

static void set_up_pool(StepLog *log) {
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(&log->pool->reader, &attributes);
    pthread_mutex_lock(&log->pool->reader);
    log->pool->version = POOL_VERSION;
    log->pool->counts_cycles = log->counts_cycles = can_count_cycles();
    log->earliest = log->earlier = read_both_clocks();
}

StepLog *step_log_new(GError **error) {
    g_autofree char *name =
        g_strdup_printf(STEP_POOL_PREFIX "%08x%08x", g_random_int(), g_random_int());
    int fd = memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING);
    StepPool *pool = MAP_FAILED;
    if (fd >= 0 && !ftruncate(fd, sizeof *pool) && !fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK))
        pool = mmap(NULL, sizeof *pool, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (pool == MAP_FAILED) {
        fail_errno(error, "cannot make the shared memory that --calls needs");
        if (fd >= 0)
            close(fd);
        return NULL;
    }
    StepLog *log = g_new0(StepLog, 1);
    log->fd = fd;
    log->pool = pool;
    log->address = g_strdup_printf("/proc/%d/fd/%d /memfd:%s (deleted)", getpid(), fd, name);
    log->lanes = g_ptr_array_new_with_free_func(g_free);
    log->active = g_ptr_array_new();
    set_up_pool(log);
    return log;
}

void step_log_free(StepLog *log) {
    if (!log)
        return;
    step_log_close(log);
    munmap(log->pool, sizeof *log->pool);
    close(log->fd);
    g_ptr_array_unref(log->active);
    g_ptr_array_unref(log->lanes);
    g_free(log->address);
    g_free(log);
}

const char *step_log_address(const StepLog *log) {
    return log->address;
}

void step_log_close(StepLog *log) {
    log->pool->is_closed = true;
    if (!log->is_closed)
        pthread_mutex_unlock(&log->pool->reader);
    log->is_closed = true;
}

bool step_log_is_used(const StepLog *log) {
    return log->pool->lanes_begun;
}

static void find_new_lanes(StepLog *log) {
    uint32_t begun = log->pool->lanes_begun;
    for (uint32_t i = 0; begun != log->lanes_begun && i < POOL_CHUNKS; i++) {
        if (log->pool->states[i] != CHUNK_BEGINS_LANE || log->is_held[i])
            continue;
        const StepChunk *chunk = &log->pool->chunks[i];
        Lane lane = {chunk->pid, chunk->tid, i};
        log->is_held[i] = true;
        g_ptr_array_add(log->lanes, g_memdup2(&lane, sizeof lane));
    }
    log->lanes_begun = begun;
}

// After this, all steps up to log->line.time are in active lanes.
static void refresh(StepLog *log) {
    draw_line(log);
    find_new_lanes(log);
    g_ptr_array_set_size(log->active, 0);
    g_ptr_array_extend(log->active, log->lanes, NULL, NULL);
}

static void free_chunk(StepLog *log, uint32_t index) {
    log->is_held[index] = false;
    log->pool->states[index] = CHUNK_FREE;
}

// Frees the lane's chunk and moves on, if it has a next one.
static bool follow_link(StepLog *log, Lane *lane, uint32_t next) {
    if (!next || next > POOL_CHUNKS || log->is_held[next - 1])
        return false;
    free_chunk(log, lane->chunk);
    log->pool->unread_chunks--;
    lane->chunk = next - 1;
    lane->read = lane->readable = 0;
    return log->is_held[lane->chunk] = true;
}

static inline bool has_step(StepLog *log, Lane *lane) {
    while (lane->read >= lane->readable) {
        const StepChunk *chunk = &log->pool->chunks[lane->chunk];
        uint32_t next = chunk->next, count = chunk->count;
        lane->readable = MIN(count, CHUNK_STEPS);
        if (lane->read >= lane->readable && !follow_link(log, lane, next))
            return false;
    }
    return true;
}

bool step_log_next(StepLog *log, uint64_t until, StepRun *run) {
    if (until >= log->line.time)
        refresh(log);
    Lane *oldest = NULL;
    double passed = (double)(int64_t)(until - log->line.time) * log->ticks_per_nanosecond;
    uint64_t limit = log->line.ticks + (int64_t)passed, oldest_ticks = limit;
    for (unsigned i = log->active->len; i--;) {
        Lane *lane = log->active->pdata[i];
        if (!has_step(log, lane)) {
            g_ptr_array_remove_index_fast(log->active, i);
            continue;
        }
        uint64_t ticks = log->pool->chunks[lane->chunk].steps[lane->read].ticks;
        limit = MIN(limit, MAX(ticks, oldest_ticks));
        if (ticks <= oldest_ticks) {
            oldest_ticks = ticks;
            oldest = lane;
        }
    }
    if (!oldest)
        return false;
    const Step *steps = log->pool->chunks[oldest->chunk].steps;
    uint32_t first = oldest->read, end = first + 1;
    if (steps[oldest->readable - 1].ticks <= limit)
        end = oldest->readable;
    while (end < oldest->readable && steps[end].ticks <= limit)
        end++;
    oldest->read = end;
    oldest->has_begun = true;
    *run = (StepRun){oldest->pid, oldest->tid, steps + first, steps + end, log->line};
    return true;
}

// A lane that has not begun belongs to a later thread or program with the same id.
void step_log_forget(StepLog *log, uint32_t pid, uint32_t tid) {
    for (unsigned i = log->lanes->len; i--;) {
        Lane *lane = log->lanes->pdata[i];
        if (lane->pid != pid || (tid && lane->tid != tid) || !lane->has_begun)
            continue;
        for (int left = POOL_CHUNKS; left; left--)
            if (!follow_link(log, lane, log->pool->chunks[lane->chunk].next))
                break;
        free_chunk(log, lane->chunk);
        g_ptr_array_remove_fast(log->active, lane);
        g_ptr_array_remove_index_fast(log->lanes, i);
    }
}

StepFacts step_log_facts(const StepLog *log) {
    const StepPool *pool = log->pool;
    TickLine scale = {.rate = log->line.rate};
    return (StepFacts){pool->lost, time_of_ticks(&scale, (uint32_t)pool->hook_cost),
                       time_of_ticks(&scale, (uint32_t)pool->hook_error)};
}

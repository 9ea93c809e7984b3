// What code built with -finstrument-functions calls at each entry and exit. Unless `ptrace run
// --calls` has named a pool, the hooks do nothing. They only note a time and a few registers: the
// recorder keeps the stacks, and works out what longjmp and exceptions did to them.
//
// A signal's handler may be instrumented too, and may come in the middle of a hook. So each thread
// has a few lanes, and a hook that finds one busy takes the next.
#include "src/shared/clock.h"
#include "src/shared/step_pool.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

void __cyg_profile_func_enter(void *function, void *call_site); // NOLINT
void __cyg_profile_func_exit(void *function, void *call_site);  // NOLINT

enum { LANES = 4, TRIALS = 15, CALLS_IN_TRIAL = 32, WAIT_NANOSECONDS = 1000000 };

typedef struct {
    StepChunk *chunk;
    uint64_t busy_at; // the stack pointer of the hook that is using it, or 0
    pid_t pid;        // a forked child must begin lanes of its own
} Lane;

// The kernel clears this in the child of any kind of fork.
typedef struct {
    pid_t pid;
    bool is_mapped[POOL_CHUNKS]; // the chunk will cause no fault
} Own;

// This model costs one instruction, and never allocates.
#define PER_THREAD __attribute__((tls_model("initial-exec"))) _Thread_local

static PER_THREAD Lane lanes[LANES];
static PER_THREAD volatile bool is_working;
static StepPool *pool;
static Own *own;
static bool counts_cycles;
static enum { UNTRIED, ATTACHED, IDLE } volatile state;

static inline uint64_t read_ticks(void) {
    return counts_cycles ? read_cycles() : clock_now();
}

// The recorder may be long gone, and its pid another's: only a link with the agreed name is opened.
static int open_pool(void) {
    const char *address = secure_getenv(STEP_POOL_VARIABLE);
    const char *name = address ? strchr(address, ' ') : NULL;
    char path[64] = "", link[128] = "";
    if (!name || (size_t)(name - address) >= sizeof path)
        return -1;
    memcpy(path, address, name++ - address);
    bool is_agreed = readlink(path, link, sizeof link - 1) > 0 && !strcmp(link, name);
    return is_agreed ? open(path, O_RDWR | O_CLOEXEC) : -1;
}

static void *map(size_t size, int flags, int fd) {
    void *start = mmap(NULL, size, PROT_READ | PROT_WRITE, flags, fd, 0);
    return start == MAP_FAILED ? NULL : start;
}

static bool map_pool(void) {
    int fd = open_pool();
    if (fd < 0)
        return false;
    struct stat file;
    if (!fstat(fd, &file) && file.st_size == sizeof *pool)
        pool = map(sizeof *pool, MAP_SHARED, fd);
    close(fd);
    if (!pool || !(own = map(sizeof *own, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1)))
        return false;
    madvise(pool, sizeof *pool, MADV_DONTDUMP);
    madvise(pool, offsetof(StepPool, chunks), MADV_POPULATE_WRITE);
    counts_cycles = pool->counts_cycles;
    return pool->version == POOL_VERSION && !madvise(own, sizeof *own, MADV_WIPEONFORK);
}

static bool has_reader(void) {
    if (!pool->is_closed && pthread_mutex_trylock(&pool->reader) != EBUSY)
        pool->is_closed = true;
    return !pool->is_closed;
}

// The lowest, so that a few chunks serve again and again.
static StepChunk *take_chunk(void) {
    for (int i = 0; i < POOL_CHUNKS; i++) {
        uint8_t is_free = CHUNK_FREE;
        if (atomic_load_explicit(&pool->states[i], memory_order_relaxed) == is_free &&
            atomic_compare_exchange_strong(&pool->states[i], &is_free, CHUNK_TAKEN))
            return &pool->chunks[i];
    }
    return NULL;
}

static inline void append(StepChunk *chunk, Step step) {
    uint32_t count = atomic_load_explicit(&chunk->count, memory_order_relaxed);
    if (count >= CHUNK_STEPS)
        return;
    chunk->steps[count] = step;
    atomic_store_explicit(&chunk->count, count + 1, memory_order_release);
}

// The last step of each chunk is kept for this.
static void begin_wait(const Lane *lane) {
    if (lane->chunk)
        append(lane->chunk, (Step){read_ticks(), .site = STEP_WAIT});
}

static void link_chunk(Lane *lane, StepChunk *chunk) {
    size_t index = chunk - pool->chunks;
    if (!own->is_mapped[index]) {
        begin_wait(lane);
        madvise(chunk, sizeof *chunk, MADV_POPULATE_WRITE);
        own->is_mapped[index] = true;
    }
    chunk->count = chunk->next = 0;
    if (lane->chunk) {
        if (lane->chunk->count == CHUNK_STEPS)
            append(chunk, (Step){read_ticks(), .site = STEP_GO});
        pool->unread_chunks++;
        lane->chunk->next = index + 1;
    } else {
        chunk->pid = own->pid;
        chunk->tid = gettid();
        pool->states[index] = CHUNK_BEGINS_LANE;
        pool->lanes_begun++;
    }
    lane->chunk = chunk;
}

// A handler that left by siglongjmp would leave the work half done, so none may run meanwhile. Any
// hook that does is in the program's own version of a libc function, which only we have called.
static void without_signals(void (*work)(Lane *), Lane *lane) {
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    is_working = true;
    work(lane);
    is_working = false;
    pthread_setcancelstate(cancel_state, NULL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static void extend(Lane *lane) {
    StepChunk *chunk = take_chunk();
    if (chunk)
        link_chunk(lane, chunk);
}

static __attribute__((noinline)) void call_nothing(void) {
    void (*volatile enter)(void *, void *) = __cyg_profile_func_enter;
    void (*volatile leave)(void *, void *) = __cyg_profile_func_exit;
    enter(NULL, NULL);
    leave(NULL, NULL);
}

// Times the real hooks on a chunk that nobody reads: the median, and half the spread around it.
static void calibrate(Lane *lane) {
    StepChunk *chunk = pool->hook_cost ? NULL : take_chunk();
    if (!chunk)
        return;
    madvise(chunk, sizeof *chunk, MADV_POPULATE_WRITE);
    chunk->count = 0;
    *lane = (Lane){chunk, .pid = own->pid};
    uint64_t costs[TRIALS];
    for (int trial = 0; trial < TRIALS; trial++) {
        uint64_t start = read_ticks();
        for (int i = 0; i < CALLS_IN_TRIAL; i++)
            call_nothing();
        uint64_t cost = (read_ticks() - start) * 1000 / (2 * CALLS_IN_TRIAL + 1);
        int at = trial;
        for (; at && costs[at - 1] > cost; at--)
            costs[at] = costs[at - 1];
        costs[at] = cost;
    }
    pool->hook_error = (costs[TRIALS - 3] - costs[0]) / 2;
    pool->hook_cost = costs[TRIALS / 2];
    *lane = (Lane){0};
    pool->states[chunk - pool->chunks] = CHUNK_FREE;
}

static void attach_once(void) {
    bool is_mapped = map_pool();
    if (is_mapped)
        own->pid = getpid();
    atomic_thread_fence(memory_order_release);
    state = is_mapped ? ATTACHED : IDLE;
    if (is_mapped)
        calibrate(lanes);
}

static void attach(__attribute__((unused)) Lane *lane) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, attach_once);
}

// A lane is also free if a handler has jumped out of the hook that had it.
static Lane *find_lane(uint64_t sp) {
    stack_t other;
    for (Lane *lane = lanes; lane < lanes + LANES; lane++)
        if (!lane->busy_at ||
            (lane->busy_at <= sp && !sigaltstack(NULL, &other) && !(other.ss_flags & SS_ONSTACK)))
            return lane;
    return NULL;
}

static inline bool has_room(const Lane *lane) {
    return lane->chunk && lane->pid == own->pid &&
           atomic_load_explicit(&lane->chunk->count, memory_order_relaxed) < CHUNK_STEPS - 1;
}

static bool make_room(Lane *lane) {
    if (!own->pid)
        own->pid = getpid();
    if (lane->pid != own->pid) {
        lane->chunk = NULL;
        atomic_signal_fence(memory_order_seq_cst);
        lane->pid = own->pid;
    }
    if (has_room(lane))
        return true;
    while (pool->unread_chunks >= MOST_UNREAD_CHUNKS && has_reader()) {
        begin_wait(lane);
        syscall(SYS_nanosleep, &(struct timespec){0, WAIT_NANOSECONDS}, NULL); // never cancelled
    }
    if (pool->is_closed)
        state = IDLE;
    else
        without_signals(extend, lane);
    return has_room(lane);
}

static inline void claim(Lane *lane, uint64_t sp) {
    atomic_signal_fence(memory_order_seq_cst);
    lane->busy_at = sp;
    atomic_signal_fence(memory_order_seq_cst);
}

static __attribute__((noinline)) void record_slowly(uint64_t function, uint64_t sp, int32_t site,
                                                    int32_t bp) {
    if (is_working)
        return;
    int saved_errno = errno;
    if (state == UNTRIED)
        without_signals(attach, NULL);
    Lane *lane = state == ATTACHED ? find_lane(sp) : NULL;
    if (lane)
        claim(lane, sp);
    if (lane && make_room(lane))
        append(lane->chunk, (Step){read_ticks(), function, sp, site, bp});
    else if (state == ATTACHED)
        pool->lost++;
    if (lane)
        claim(lane, 0);
    errno = saved_errno;
}

static inline __attribute__((always_inline)) void record(void *function, uint64_t sp, int32_t site,
                                                         int32_t bp) {
    Lane *lane = lanes;
    if (state == IDLE)
        return;
    if (__builtin_expect(!lane->busy_at, true)) {
        claim(lane, sp);
        bool fits = has_room(lane);
        if (__builtin_expect(fits, true))
            append(lane->chunk, (Step){read_ticks(), (uintptr_t)function, sp, site, bp});
        claim(lane, 0);
        if (__builtin_expect(fits, true))
            return;
    }
    record_slowly((uintptr_t)function, sp, site, bp);
}

// Our frame holds the caller's bp and the return address, and the caller's stack begins above them.
void __cyg_profile_func_enter(void *function, __attribute__((unused)) void *call_site) { // NOLINT
    const uint64_t *frame = __builtin_frame_address(0);
    uint64_t sp = (uintptr_t)(frame + 2);
    int64_t site = (int64_t)(frame[1] - (uintptr_t)function);
    record(function, sp, site > STEP_FAR && site <= INT32_MAX ? (int32_t)site : STEP_FAR,
           (int32_t)(frame[0] - sp));
}

// A function may end by jumping here, when its own frame is gone but for the return address.
void __cyg_profile_func_exit(void *function, void *call_site) { // NOLINT
    const uint64_t *frame = __builtin_frame_address(0);
    record(function, (uintptr_t)(frame + (frame[1] == (uintptr_t)call_site ? 1 : 2)), STEP_EXIT, 0);
}

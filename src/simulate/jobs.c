#include "src/simulate/jobs.h"

#include "decode/scan.h"

#include <sched.h>

typedef struct {
    Job *job;
    void *shared;
    unsigned count, started;
    double done; // in jobs
    void (*show_progress)(double share);
    GError *error;
} Sweep;

static Sweep sweep; // one at a time, like the progress that it reports
static GMutex lock;

// Stands in for scan_progress, which each job calls with its own share.
static void add_progress(double share) {
    static _Thread_local double reported;
    g_mutex_lock(&lock);
    sweep.done += share - reported;
    reported = share < 1 ? share : 0;
    sweep.show_progress(MIN(sweep.done / sweep.count, 0.999));
    g_mutex_unlock(&lock);
}

static void *work(G_GNUC_UNUSED void *unused) {
    g_mutex_lock(&lock);
    while (!sweep.error && sweep.started < sweep.count) {
        unsigned index = sweep.started++;
        g_autoptr(GError) error = NULL;
        g_mutex_unlock(&lock);
        bool succeeded = sweep.job(sweep.shared, index, &error);
        g_mutex_lock(&lock);
        if (!succeeded && !sweep.error)
            sweep.error = g_steal_pointer(&error);
    }
    g_mutex_unlock(&lock);
    return NULL;
}

// g_get_num_processors() ignores taskset before GLib 2.78.
unsigned usable_cores(void) {
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) ? g_get_num_processors()
                                                      : (unsigned)CPU_COUNT(&cores);
}

bool jobs_run(unsigned count, Job *job, void *shared, GError **error) {
    sweep = (Sweep){job, shared, count, .show_progress = scan_progress};
    if (scan_progress)
        scan_progress = add_progress;
    g_autoptr(GPtrArray) helpers = g_ptr_array_new();
    for (unsigned i = 1, threads = MIN(count, usable_cores()); i < threads; i++)
        g_ptr_array_add(helpers, g_thread_try_new("simulate", work, NULL, NULL));
    work(NULL);
    for (unsigned i = 0; i < helpers->len; i++)
        if (helpers->pdata[i])
            g_thread_join(helpers->pdata[i]);
    scan_progress = sweep.show_progress;
    if (scan_progress)
        scan_progress(1);
    if (sweep.error)
        g_propagate_error(error, sweep.error);
    return !sweep.error;
}

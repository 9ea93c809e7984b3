#include "src/record/source/perf_limits.h"

#include "src/record/proc.h"

#include <errno.h>
#include <sys/resource.h>
#include <sys/sysinfo.h>
#include <unistd.h>

enum { ALL_RINGS_MOST = 64 << 20 };

static int64_t kernel_setting(const char *name) {
    g_autofree char *path = g_strconcat("/proc/sys/kernel/", name, NULL), *text = NULL;
    return g_file_get_contents(path, &text, NULL, NULL) ? g_ascii_strtoll(text, NULL, 10) : 0;
}

size_t perf_ring_budget(double share, size_t most) {
    struct rlimit limit;
    getrlimit(RLIMIT_MEMLOCK, &limit);
    size_t shared = geteuid() ? MIN(limit.rlim_cur, ALL_RINGS_MOST) : ALL_RINGS_MOST;
    size_t each = shared / get_nprocs() + kernel_setting("perf_event_mlock_kb") * 1024;
    size_t size = CLAMP((size_t)(each * share), (size_t)getpagesize(), most);
    return (size_t)1 << (g_bit_storage(size) - 1);
}

bool perf_explain_refusal(bool is_for_process, GError **error) {
    int cause = errno;
    int64_t paranoia = kernel_setting("perf_event_paranoid");
    fail_errno(error, "perf_event_open failed");
    const char *remedy = NULL;
    if (cause == ENOSYS)
        remedy = "the kernel lacks CONFIG_PERF_EVENTS, or a seccomp filter hides it";
    else if (cause == EMFILE)
        remedy = "each running thread takes about five descriptors on each CPU; raise 'ulimit -Hn'";
    else if (cause != EACCES && cause != EPERM)
        return false;
    else if (!geteuid() && paranoia > 2 && cause == EACCES) // Debian's 3 wants CAP_SYS_ADMIN
        remedy = "allow it on the container's host with 'sudo sysctl kernel.perf_event_paranoid=2'";
    else if (geteuid() && paranoia > 2)
        remedy = "allow it with 'sudo sysctl kernel.perf_event_paranoid=2'";
    else if (proc_status_number(getpid(), "Seccomp") > 0)
        remedy = "a seccomp filter forbids it; in Docker, use 'docker run --cap-add PERFMON'";
    else
        remedy =
            is_for_process ? "tracing that process needs its owner, or sudo" : "that needs sudo";
    if (error) {
        g_autofree char *plain = (*error)->message;
        (*error)->message = g_strconcat(plain, "; ", remedy, NULL);
    }
    return false;
}

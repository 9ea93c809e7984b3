#include "src/record/kernel.h"
#include "src/record/supervise/doorbell.h"
#include "src/record/supervise/supervisor.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <unistd.h>

// Returns 0 or an errno: EOPNOTSUPP where the call works and the features are lacking.
static int try_userfaultfd(int flags, uint64_t features) {
    int fd = syscall(SYS_userfaultfd, O_CLOEXEC | flags);
    if (fd < 0)
        return errno == EINVAL ? EOPNOTSUPP : errno;
    struct uffdio_api api = {.api = UFFD_API, .features = features};
    bool works = !ioctl(fd, UFFDIO_API, &api) && (api.features & features) == features;
    close(fd);
    return works ? 0 : EOPNOTSUPP;
}

static bool probe_registration(GError **error) {
    int cause = try_userfaultfd(UFFD_USER_MODE_ONLY, UFFD_FEATURE_WP_ASYNC);
    if (cause == EOPNOTSUPP)
        return fail(error, "userfaultfd has no asynchronous write-protection here; "
                           "that takes Linux 6.7 or later");
    if (cause == ENOSYS)
        return fail(error,
                    "userfaultfd: %s; it takes a kernel with CONFIG_USERFAULTFD, and no "
                    "seccomp filter that hides it",
                    g_strerror(cause));
    if (cause)
        return fail(error,
                    "userfaultfd: %s; a seccomp filter or security module forbids it (in "
                    "Docker, use --security-opt seccomp=unconfined)",
                    g_strerror(cause));
    if (syscall(SYS_pidfd_getfd, -1, 0, 0) < 0 && errno != EBADF)
        return fail(error,
                    "pidfd_getfd: %s; a seccomp filter forbids it (in Docker, use "
                    "--cap-add SYS_PTRACE)",
                    g_strerror(errno));
    return true;
}

static bool probe_counting(GError **error) {
    Doorbell *bell = doorbell_open(BELL_CLOCK, gettid(), INT64_MAX);
    if (!bell)
        return fail(error,
                    "perf_event_open: %s; re-use cannot be seen without it (run as root, or "
                    "`sysctl kernel.perf_event_paranoid=2`)",
                    g_strerror(errno));
    doorbell_close(bell);
    return true;
}

bool supervisor_probe(Level level, GError **error) {
    return level == LEVEL_FAULTS ||
           (probe_registration(error) && (level == LEVEL_TOUCHES || probe_counting(error)));
}

bool supervisor_probe_holder(PageHolder holder, GError **error) {
    struct sysinfo system;
    if (holder == HOLDER_SWAP && (sysinfo(&system) || !system.freeswap))
        return fail(error, "there is no free swap; add some with `swapon`");
    int cause = holder == HOLDER_PAGER ? try_userfaultfd(0, UFFD_FEATURE_PAGEFAULT_FLAG_WP) : 0;
    if (cause)
        return fail(error,
                    "--user-pager needs a privileged userfaultfd: %s; run as root, or "
                    "`sysctl vm.unprivileged_userfaultfd=1`",
                    g_strerror(cause));
    return true;
}

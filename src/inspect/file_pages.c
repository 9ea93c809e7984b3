#include "src/inspect/page_counts.h"
#include "src/record/residency.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

#ifndef SYS_cachestat // 6.5
#define SYS_cachestat 451
#endif

typedef struct {
    uint64_t cached, dirty, in_writeback, evicted, recently_evicted;
} CacheCounts;

// cachestat's time follows the cached pages, not the file's size. But where one file system lies on
// another it looks at the upper file, which has no pages.
static bool ask_cachestat(int fd, uint64_t size, long file_system, CacheCounts *counts) {
    const uint64_t range[] = {0, size};
    return file_system != OVERLAYFS_SUPER_MAGIC && file_system != FUSE_SUPER_MAGIC &&
           !syscall(SYS_cachestat, fd, range, counts, 0);
}

static void count_pages(int fd, uint64_t size, int64_t pages[PAGE_STATE_COUNT]) {
    struct statfs file_system = {0};
    fstatfs(fd, &file_system);
    bool can_swap = file_system.f_type == TMPFS_MAGIC;
    for (PageState state = 0; state < PAGE_STATE_COUNT; state++)
        pages[state] = PAGES_UNKNOWN;
    pages[PAGES_ALL] = pages_in_bytes(size);
    pages[PAGES_SWAPPED] = can_swap ? PAGES_UNKNOWN : 0;
    CacheCounts counts;
    if (!ask_cachestat(fd, size, file_system.f_type, &counts)) {
        pages[PAGES_RESIDENT] = resident_pages(fd, pages[PAGES_ALL]);
        return;
    }
    pages[PAGES_RESIDENT] = counts.cached;
    pages[PAGES_SWAPPED] = can_swap ? counts.evicted : 0;
    pages[PAGES_DIRTY] = counts.dirty;
}

bool file_pages(const char *path, int64_t pages[PAGE_STATE_COUNT], GError **error) {
    // Merely opening a device can set it off.
    struct stat status;
    if (stat(path, &status))
        return fail_errno(error, "cannot open %s", path);
    if (!S_ISREG(status.st_mode))
        return fail(error, "%s is not a regular file", path);
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (fd < 0)
        return fail_errno(error, "cannot open %s", path);
    count_pages(fd, status.st_size, pages);
    close(fd);
    return true;
}

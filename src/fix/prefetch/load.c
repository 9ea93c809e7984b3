#include "src/fix/prefetch/load.h"

#include "decode/elf/debug_file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

// One WILLNEED reads no more than the disk's largest request or its readahead, whichever is more,
// and still reports success. The default readahead is this much.
enum { CHUNK = 128 << 10 };
// A command that overtakes the requests sets off readahead, which reads far more than the list.
enum { HEAD_START = 2 << 20 };
enum { MOST_OPEN = 256, CLOSED = -1, SKIPPED = -2 };
#define NANOSECONDS 1000000000ULL

struct Loader {
    const PrefetchList *list;
    SkipHandler *on_skip;
    int root;
    int *fds; // for each file
    uint32_t open[MOST_OPEN], open_count;
    uint32_t next;        // the first range that has not been asked for in full
    uint64_t next_offset; // into that
};

static int open_root(void) {
    return open("/", O_PATH | O_CLOEXEC);
}

Loader *loader_new(const PrefetchList *list, SkipHandler *on_skip) {
    Loader *loader = g_new(Loader, 1);
    *loader = (Loader){list, on_skip, open_root(), g_new(int, list->files->len)};
    for (unsigned i = 0; i < list->files->len; i++)
        loader->fds[i] = CLOSED;
    return loader;
}

static void close_files(Loader *loader) {
    while (loader->open_count) {
        int *fd = &loader->fds[loader->open[--loader->open_count]];
        if (*fd >= 0) {
            close(*fd);
            *fd = CLOSED;
        }
    }
}

void loader_free(Loader *loader) {
    if (!loader)
        return;
    close_files(loader);
    close(loader->root);
    g_free(loader->fds);
    g_free(loader);
}

static void skip(Loader *loader, uint32_t file, const char *reason) {
    loader->on_skip(listed_file(loader->list, file)->path, reason);
    if (loader->fds[file] >= 0)
        close(loader->fds[file]);
    loader->fds[file] = SKIPPED;
}

// Archives and container images keep whole seconds only.
static bool is_unchanged(const ListedFile *file, int fd) {
    struct stat now;
    return !fstat(fd, &now) && (uint64_t)now.st_size == file->size &&
           (uint64_t)now.st_mtim.tv_sec == file->modified / NANOSECONDS &&
           (!now.st_mtim.tv_nsec || (uint64_t)now.st_mtim.tv_nsec == file->modified % NANOSECONDS);
}

// Negative if the file is skipped.
static int descriptor_of(Loader *loader, uint32_t file) {
    int *fd = &loader->fds[file];
    if (*fd != CLOSED)
        return *fd;
    if (loader->open_count == MOST_OPEN)
        close_files(loader);
    loader->open[loader->open_count++] = file;
    errno = 0;
    *fd = open_regular_in_root(loader->root, listed_file(loader->list, file)->path);
    if (*fd < 0)
        skip(loader, file, errno ? g_strerror(errno) : "it is no longer a regular file");
    else if (!is_unchanged(listed_file(loader->list, file), *fd))
        skip(loader, file, "it has changed since the list was made");
    return *fd;
}

// Goes on from where the last call stopped. Returns whether the list is done.
static bool request(Loader *loader, uint64_t bytes) {
    const GArray *ranges = loader->list->ranges;
    for (; loader->next < ranges->len; loader->next++, loader->next_offset = 0) {
        const Range *range = &g_array_index(ranges, Range, loader->next);
        int fd = descriptor_of(loader, range->file);
        while (fd >= 0 && range->start + loader->next_offset < range->end) {
            uint64_t at = range->start + loader->next_offset, length = MIN(CHUNK, range->end - at);
            if (length > bytes)
                return false;
            posix_fadvise(fd, (off_t)at, (off_t)length, POSIX_FADV_WILLNEED);
            loader->next_offset += length;
            bytes -= length;
        }
    }
    return true;
}

static void ignore_skip(G_GNUC_UNUSED const char *path, G_GNUC_UNUSED const char *reason) {
}

// It is an orphan, so that the command finds no child that it did not start, and holds none of the
// command's pipes open.
static bool request_in_background(Loader *loader) {
    int status = 0;
    pid_t child = fork();
    if (child)
        return child > 0 && (waitpid(child, &status, 0) < 0 || !status);
    if ((child = fork()))
        _exit(child < 0);
    close_files(loader);
    closefrom(0);
    loader->root = open_root();
    loader->on_skip = ignore_skip;
    request(loader, UINT64_MAX);
    _exit(0);
}

// Orphans would come back to the first process of a container, and to a subreaper.
static bool can_have_orphans(void) {
    int is_subreaper = 0;
    prctl(PR_GET_CHILD_SUBREAPER, &is_subreaper);
    return getpid() != 1 && !is_subreaper;
}

void loader_start(Loader *loader) {
    if (request(loader, HEAD_START))
        return;
    for (uint32_t file = 0; file < loader->list->files->len; file++)
        descriptor_of(loader, file);
    if (!can_have_orphans() || !request_in_background(loader))
        request(loader, UINT64_MAX);
}

// Reading also fetches whatever the requests left out.
static uint64_t read_range(Loader *loader, const Range *range, void *buffer) {
    int fd = descriptor_of(loader, range->file);
    if (fd < 0)
        return 0;
    posix_fadvise(fd, 0, 0, POSIX_FADV_RANDOM);
    for (uint64_t at = range->start; at < range->end;) {
        ssize_t got = pread(fd, buffer, MIN(CHUNK, range->end - at), (off_t)at);
        if (got <= 0) {
            skip(loader, range->file, got ? g_strerror(errno) : "it has become shorter");
            return at - range->start;
        }
        at += got;
    }
    return range->end - range->start;
}

uint64_t loader_load(Loader *loader) {
    request(loader, UINT64_MAX);
    g_autofree void *buffer = g_malloc(CHUNK);
    uint64_t bytes = 0;
    for (unsigned i = 0; i < loader->list->ranges->len; i++)
        bytes += read_range(loader, &g_array_index(loader->list->ranges, Range, i), buffer);
    return bytes;
}

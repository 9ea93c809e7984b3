#include "src/fix/prefetch/load.h"

#include "decode/elf/debug_file.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

// One WILLNEED reads no more than the disk's largest request or its readahead, whichever is more,
// and still reports success. The default readahead is this much.
enum { CHUNK = 128 << 10 };
enum { MOST_OPEN = 256, CLOSED = -1, SKIPPED = -2 };
#define NANOSECONDS 1000000000ULL

struct Loader {
    const PrefetchList *list;
    SkipHandler *on_skip;
    int root;
    int *fds; // for each file
    uint32_t open[MOST_OPEN], open_count;
};

Loader *loader_new(const PrefetchList *list, SkipHandler *on_skip) {
    Loader *loader = g_new(Loader, 1);
    *loader = (Loader){list, on_skip, open("/", O_PATH | O_CLOEXEC), g_new(int, list->files->len)};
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

void loader_request(Loader *loader) {
    for (unsigned i = 0; i < loader->list->ranges->len; i++) {
        const Range *range = &g_array_index(loader->list->ranges, Range, i);
        int fd = descriptor_of(loader, range->file);
        for (uint64_t at = range->start; fd >= 0 && at < range->end; at += CHUNK)
            posix_fadvise(fd, (off_t)at, (off_t)MIN(CHUNK, range->end - at), POSIX_FADV_WILLNEED);
    }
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

uint64_t loader_wait(Loader *loader) {
    g_autofree void *buffer = g_malloc(CHUNK);
    uint64_t bytes = 0;
    for (unsigned i = 0; i < loader->list->ranges->len; i++)
        bytes += read_range(loader, &g_array_index(loader->list->ranges, Range, i), buffer);
    return bytes;
}

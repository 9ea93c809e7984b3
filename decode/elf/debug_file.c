#include "decode/elf/debug_file.h"

#include "decode/elf/fields.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <lzma.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <zlib.h>

#define DEBUG_FOLDER "/usr/lib/debug"

enum { MAX_EMBEDDED_BYTES = 128 << 20, CHUNK_BYTES = 1 << 16 };

int open_regular_in_root(int root, const char *path) {
    struct open_how how = {.flags = O_PATH | O_CLOEXEC,
                           .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS};
    int handle = (int)syscall(SYS_openat2, root, path, &how, sizeof how), fd = -1;
    if (handle < 0)
        return -1;
    struct stat status;
    g_autofree char *again = g_strdup_printf("/proc/self/fd/%d", handle);
    if (!fstat(handle, &status) && S_ISREG(status.st_mode))
        fd = open(again, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    close(handle);
    return fd;
}

typedef struct {
    GPtrArray *paths;
    const char *build_id;
    uint32_t checksum;
    const ElfFile *original;
} Search;

static void add_linked_paths(Search *search, ElfFile *file, const char *path) {
    Elf_Data *data = elf_file_contents(file, elf_file_section(file, ".gnu_debuglink").handle);
    if (!data)
        return;
    Cursor link = {data->d_buf, data->d_size};
    const char *name = cursor_string(&link);
    cursor_take(&link, 3 - strlen(name) % 4);
    search->checksum = cursor_number(&link, 4);
    if (link.broken || strchr(name, '/'))
        return;
    g_autofree char *folder = g_path_get_dirname(path);
    g_ptr_array_add(search->paths, g_build_filename(folder, name, NULL));
    g_ptr_array_add(search->paths, g_build_filename(folder, ".debug", name, NULL));
    g_ptr_array_add(search->paths, g_build_filename(DEBUG_FOLDER, folder, name, NULL));
}

static uint32_t checksum_of(int fd) {
    uint8_t chunk[CHUNK_BYTES];
    uLong sum = 0;
    posix_fadvise(fd, 0, 0, POSIX_FADV_SEQUENTIAL);
    for (ssize_t at = 0, size; (size = pread(fd, chunk, CHUNK_BYTES, at)) > 0; at += size)
        sum = crc32(sum, chunk, size);
    return sum;
}

static bool is_match(const Search *search, const ElfFile *found) {
    const ElfFile *original = search->original;
    if (original && original->status.st_dev == found->status.st_dev &&
        original->status.st_ino == found->status.st_ino)
        return false;
    return g_str_equal(found->build_id, search->build_id) &&
           (*search->build_id || checksum_of(found->fd) == search->checksum);
}

static ElfFile *search_under(const Search *search, const char *root_path) {
    int root = open(root_path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (root < 0)
        return NULL;
    ElfFile *found = NULL;
    for (unsigned i = 0; !found && i < search->paths->len; i++) {
        found = elf_file_adopt(open_regular_in_root(root, search->paths->pdata[i]));
        if (found && !is_match(search, found))
            g_clear_pointer(&found, elf_file_free);
    }
    close(root);
    return found;
}

ElfFile *debug_file_find(ElfFile *file, const char *path, const char *build_id, pid_t pid) {
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    Search search = {.paths = paths, .build_id = build_id, .original = file};
    if (strlen(build_id) > 2)
        g_ptr_array_add(paths, g_strdup_printf(DEBUG_FOLDER "/.build-id/%.2s/%s.debug", build_id,
                                               build_id + 2));
    if (file)
        add_linked_paths(&search, file, path);
    g_autofree char *their_root = g_strdup_printf("/proc/%d/root", pid);
    ElfFile *found = pid ? search_under(&search, their_root) : NULL;
    return found ?: search_under(&search, "/");
}

ElfFile *debug_file_embedded(ElfFile *file) {
    Elf_Data *data = elf_file_contents(file, elf_file_section(file, ".gnu_debugdata").handle);
    if (!data)
        return NULL;
    // Only the pages that are filled cost anything.
    uint8_t *bytes = g_try_malloc(MAX_EMBEDDED_BYTES);
    uint64_t memory_limit = MAX_EMBEDDED_BYTES;
    size_t consumed = 0, size = 0;
    ElfFile *embedded = NULL;
    if (bytes &&
        lzma_stream_buffer_decode(&memory_limit, 0, NULL, data->d_buf, &consumed, data->d_size,
                                  bytes, &size, MAX_EMBEDDED_BYTES) == LZMA_OK)
        embedded = elf_file_from_bytes(bytes, size);
    g_free(bytes);
    return embedded;
}

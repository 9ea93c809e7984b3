// Knows each mapped file once, and holds it open for naming and for sweeps.
#include "src/record/clock.h"
#include "src/record/scene/state.h"

#include <fcntl.h>
#include <sys/sysmacros.h>
#include <unistd.h>

static unsigned hash_key(const void *key) {
    return (unsigned)((const FileKey *)key)->inode;
}

static gboolean keys_equal(const void *left, const void *right) {
    const FileKey *a = left, *b = right;
    return a->device == b->device && a->inode == b->inode;
}

GHashTable *file_keys_new(GDestroyNotify free_value) {
    return g_hash_table_new_full(hash_key, keys_equal, g_free, free_value);
}

void known_file_free(KnownFile *file) {
    if (!file)
        return;
    if (file->fd >= 0)
        close(file->fd);
    sweeps_stop(file);
    g_free(file);
}

void file_let_go(KnownFile *file) {
    if (file->fd < 0 || file->is_named || file->mapped)
        return;
    close(file->fd);
    file->fd = -1;
}

int keep_if_spare(int fd, double share) {
    // A file that is swept takes a mapping too, and the kernel allows us 65,530.
    enum { MOST_DESCRIPTORS = 65536 };
    if (fd < share * (double)MIN(sysconf(_SC_OPEN_MAX), MOST_DESCRIPTORS))
        return fd;
    close(fd);
    return -1;
}

// Data files leave descriptors for code, and code leaves some for writing the trace.
static int ration(Scene *scene, int fd, double share) {
    int kept = keep_if_spare(fd, share);
    if (kept != fd)
        scene_note(scene, NOTE_UNWATCHED, 0,
                   "More files were mapped than the recorder may hold open (ulimit -Hn), so some "
                   "lack page-outs and readahead, or names");
    return kept;
}

// The path may lead elsewhere by now, so nothing is opened before it is seen to be the file.
static int open_if_same(const char *path, uint64_t inode) {
    int found = open(path, O_PATH | O_CLOEXEC), fd = -1;
    struct stat status;
    if (found < 0)
        return -1;
    g_autofree char *again = g_strdup_printf("/proc/self/fd/%d", found);
    if (!fstat(found, &status) && S_ISREG(status.st_mode) && status.st_ino == inode)
        fd = open(again, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    close(found);
    return fd;
}

static int open_mapped(pid_t pid, const Sighting *sighting) {
    g_autofree char *in_its_root = g_strdup_printf("/proc/%d/root%s", pid, sighting->path);
    g_autofree char *by_range =
        g_strdup_printf("/proc/%d/map_files/%lx-%lx", pid, sighting->start, sighting->end);
    g_autofree char *executable = g_strdup_printf("/proc/%d/exe", pid);
    const char *ways[] = {in_its_root, by_range, executable, sighting->path};
    int fd = -1;
    for (size_t i = 0; fd < 0 && i < G_N_ELEMENTS(ways); i++)
        fd = open_if_same(ways[i], sighting->key.inode);
    return fd;
}

static uint32_t readahead_kb(dev_t device) {
    const char *places[] = {"queue", "../queue"}; // of a disk, of a partition's disk
    for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
        g_autofree char *path = g_strdup_printf("/sys/dev/block/%u:%u/%s/read_ahead_kb",
                                                major(device), minor(device), places[i]);
        g_autofree char *text = NULL;
        if (g_file_get_contents(path, &text, NULL, NULL))
            return (uint32_t)g_ascii_strtoull(text, NULL, 10);
    }
    return 0;
}

static bool has_changed(const File *row, const struct stat *status) {
    return row->size != (uint64_t)status->st_size ||
           row->modified != nanoseconds_of(status->st_mtim);
}

static KnownFile *find(Scene *scene, FileKey key, uint64_t generation) {
    KnownFile *file = g_hash_table_lookup(scene->files_by_key, &key);
    struct stat status;
    if (!file || (generation && file->generation && generation != file->generation))
        return NULL;
    if (file->fd < 0 || fstat(file->fd, &status) ||
        !has_changed(tables_file(scene->tables, file->row), &status))
        return file;
    if (file->is_named) // another program now, under the same name
        return NULL;
    File *row = tables_change(scene->tables, TABLE_FILES, file->row);
    row->size = status.st_size;
    row->modified = nanoseconds_of(status.st_mtim);
    return file;
}

static void remember(Scene *scene, FileKey key, KnownFile *file) {
    g_hash_table_insert(scene->files_by_key, g_memdup2(&key, sizeof key), file);
}

// Takes the descriptor, which may be -1.
static KnownFile *add(Scene *scene, const char *path, int fd, const struct stat *status,
                      pid_t pid) {
    FileKey key = {status->st_dev, status->st_ino};
    File row = {tables_intern_string(scene->tables, path), .size = status->st_size,
                .traits = g_hash_table_contains(scene->evicted, &key) ? FILE_EVICTED : 0,
                .modified = nanoseconds_of(status->st_mtim)};
    KnownFile *file = g_new(KnownFile, 1);
    *file = (KnownFile){tables_add(scene->tables, TABLE_FILES, &row), fd};
    g_ptr_array_set_size(scene->files, (int)file->row + 1);
    scene->files->pdata[file->row] = file;
    if (fd < 0)
        return file;
    remember(scene, key, file);
    if (file->row == 1)
        ((Info *)tables_change(scene->tables, TABLE_INFO, 0))->readahead_kb =
            readahead_kb(key.device);
    file->is_named = namer_add_file(scene->namer, file->row, fd, pid);
    return file;
}

KnownFile *file_of(Scene *scene, pid_t pid, const Sighting *sighting) {
    KnownFile *file = find(scene, sighting->key, sighting->generation);
    if (!file) {
        // On btrfs and overlayfs, stat gives another device than the kernel's events do.
        struct stat status = {0};
        int fd = ration(scene, open_mapped(pid, sighting), 0.9);
        if (fd >= 0 && !fstat(fd, &status) && status.st_dev != sighting->key.device)
            file = find(scene, (FileKey){status.st_dev, status.st_ino}, 0);
        if (file)
            close(fd);
        else
            file = add(scene, sighting->path, fd, &status, pid);
        remember(scene, sighting->key, file);
    }
    if (file->fd < 0 && !file->was_mapped && sighting->end)
        file->fd = open_mapped(pid, sighting);
    if (!file->is_named && !file->was_mapped)
        file->fd = ration(scene, file->fd, 0.5);
    file->inode = sighting->key.inode;
    file->generation = sighting->generation ? sighting->generation : file->generation;
    return file;
}

void scene_preload(Scene *scene, const char *path, int fd) {
    struct stat status;
    if (fstat(fd, &status) || find(scene, (FileKey){status.st_dev, status.st_ino}, 0))
        return;
    KnownFile *file = add(scene, path, fcntl(fd, F_DUPFD_CLOEXEC, 0), &status, 0);
    ((File *)tables_change(scene->tables, TABLE_FILES, file->row))->traits |= FILE_EVICTED;
    if (file->is_named)
        namer_preload(scene->namer, file->row);
}

#include "src/record/evict.h"

#include "decode/trace.h"
#include "src/record/residency.h"

#include <fcntl.h>
#include <fts.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_NAMED = 4 };

typedef struct {
    GString *names;
    unsigned count;
} FileList;

typedef struct {
    Scene *scene;
    GHashTable *done;
    FileList stayed, unknown;
} Eviction;

static void list_file(FileList *list, const char *path, const char *remark) {
    if (list->count++ < MOST_NAMED)
        g_string_append_printf(list->names, "%s%s%s", list->count > 1 ? ", " : "",
                               strrchr(path, '/') + 1, remark);
}

static void note_list(Scene *scene, const FileList *list, const char *what) {
    g_autofree char *more = g_strdup_printf(" and %u more", list->count - MOST_NAMED);
    if (list->count)
        scene_note(scene, NOTE_REMARK, 0, "%s: %s%s", what, list->names->str,
                   list->count > MOST_NAMED ? more : "");
}

// Returns whether the file is known to have left memory.
static bool evict_file(Eviction *eviction, const char *given, bool will_be_mapped) {
    char *path = realpath(given, NULL);
    struct stat status;
    if (!path || !g_hash_table_add(eviction->done, path) || stat(path, &status) ||
        !S_ISREG(status.st_mode))
        return false;
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0) {
        list_file(&eviction->unknown, path, "");
        return false;
    }
    if (will_be_mapped)
        scene_preload(eviction->scene, path, fd);
    // Dirty pages would stay.
    sync_file_range(fd, 0, 0, SYNC_FILE_RANGE_WRITE_AND_WAIT);
    posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
    scene_evicted(eviction->scene, fd);
    int64_t pages = (int64_t)pages_in_bytes(status.st_size), resident = resident_pages(fd, pages);
    close(fd);
    g_autofree char *share = g_strdup_printf(" (%ld of %ld pages)", resident, pages);
    if (resident)
        list_file(resident < 0 ? &eviction->unknown : &eviction->stayed, path,
                  resident < 0 ? "" : share);
    return !resident;
}

// The program that a script's first line names, or NULL.
static char *interpreter_of(const char *path) {
    char line[256] = "";
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    bool is_script = fd >= 0 && read(fd, line, sizeof line - 1) > 2 && g_str_has_prefix(line, "#!");
    if (fd >= 0)
        close(fd);
    line[strcspn(line, "\n")] = 0;
    g_auto(GStrv) words = NULL;
    if (!is_script || !g_shell_parse_argv(line + 2, NULL, &words, NULL))
        return NULL;
    char **word = words + (g_str_has_suffix(words[0], "/env") && words[1]);
    while (**word == '-' && word[1])
        word++;
    return g_find_program_in_path(*word);
}

// The dynamic linker alone knows which libraries it would pick. Each line of its answer ends with
// "PATH (ADDRESS)".
static void evict_libraries(Eviction *eviction, const char *program) {
    const char *argv[] = {"ldd", "--", program, NULL};
    g_autofree char *listing = NULL;
    if (!g_spawn_sync(NULL, (char **)argv, NULL, G_SPAWN_SEARCH_PATH | G_SPAWN_STDERR_TO_DEV_NULL,
                      NULL, NULL, &listing, NULL, NULL, NULL))
        return;
    g_auto(GStrv) lines = g_strsplit(listing, "\n", -1);
    for (char **line = lines; *line; line++) {
        char *arrow = strstr(*line, "=> "), *address = g_strrstr(*line, " (0x");
        if (!address)
            continue;
        *address = 0;
        evict_file(eviction, arrow ? arrow + 3 : g_strchug(*line), true);
    }
}

static bool evict_program(Eviction *eviction, const char *program) {
    g_autofree char *interpreter = interpreter_of(program);
    const char *executable = interpreter ? interpreter : program;
    if (interpreter)
        evict_file(eviction, program, false);
    evict_libraries(eviction, executable);
    return evict_file(eviction, executable, true);
}

static void evict_folder(Eviction *eviction, const char *path) {
    FTS *walk =
        fts_open((char *[]){(char *)path, NULL}, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, NULL);
    for (const FTSENT *entry; walk && (entry = fts_read(walk));)
        if (entry->fts_info == FTS_F)
            evict_file(eviction, entry->fts_path, false);
    if (walk)
        fts_close(walk);
}

static bool evict_path(Eviction *eviction, const char *path, GError **error) {
    struct stat status;
    if (stat(path, &status))
        return fail_errno(error, "cannot evict %s", path);
    g_autoptr(Trace) trace = S_ISREG(status.st_mode) ? trace_open(path, NULL) : NULL;
    if (S_ISDIR(status.st_mode))
        evict_folder(eviction, path);
    else if (!trace)
        evict_file(eviction, path, true);
    for (uint32_t id = 1; trace && id < tables_count(trace->tables, TABLE_FILES); id++) {
        const File *file = tables_file(trace->tables, id);
        evict_file(eviction, tables_string(trace->tables, file->path), file->build_id);
    }
    return true;
}

bool evict_files(Scene *scene, Tables *tables, const char *program, char *const *paths,
                 GError **error) {
    g_autoptr(GHashTable) done = g_hash_table_new_full(g_str_hash, g_str_equal, free, NULL);
    g_autoptr(GString) stayed = g_string_new(NULL), unknown = g_string_new(NULL);
    Eviction eviction = {scene, done, {stayed}, {unknown}};
    if (program && evict_program(&eviction, program))
        ((Info *)tables_change(tables, TABLE_INFO, 0))->traits |= TRAIT_COLD;
    for (; paths && *paths; paths++)
        if (!evict_path(&eviction, *paths, error))
            return false;
    note_list(scene, &eviction.stayed, "Stayed resident, being in use or without a disk");
    note_list(scene, &eviction.unknown,
              "Residency after eviction is unknown, as only root or a file's owner may ask");
    return true;
}

#include "src/base/outfile.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_same_file(const struct stat *a, const struct stat *b) {
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static bool is_stdout(const char *path) {
    struct stat named, standard;
    return !strcmp(path, "-") || (!stat(path, &named) && !fstat(STDOUT_FILENO, &standard) &&
                                  is_same_file(&named, &standard));
}

static bool is_input(const char *path, const char *input) {
    struct stat named, source;
    return input && !stat(path, &named) && !stat(input, &source) && S_ISREG(source.st_mode) &&
           is_same_file(&named, &source);
}

// The new file gets the permissions of the one that it replaces.
static int open_beside(OutFile *file) {
    const Place *place = &file->place;
    if (place->exists && faccessat(place->folder, place->name, W_OK, 0))
        return -1;
    return draft_begin(&file->draft, place, place->exists ? place->status.st_mode & 0666 : 0666);
}

static bool open_stream(OutFile *file, const char *input, bool append, GError **error) {
    const char *path = file->path;
    const Place *place = &file->place;
    if (is_input(path, input))
        return fail(error, "%s is the input; give another name for the output", path);
    if (is_stdout(path)) {
        file->stream = stdout;
        return true;
    }
    if (!place_find(&file->place, path, true, error))
        return false;
    bool is_regular = place->exists && S_ISREG(place->status.st_mode);
    bool in_place = place->exists && (append || !is_regular || place->is_descriptor);
    if (in_place && place->is_planted)
        return fail(error, "%s is another user's, in a public folder; give another name", path);
    int fd = in_place ? place_open(place, O_WRONLY | O_APPEND) : open_beside(file);
    if (fd < 0 || !(file->stream = fdopen(fd, "w")))
        return fail_errno(error, "cannot write %s", path);
    file->appending = append && is_regular;
    file->earlier_size = file->appending ? place->status.st_size : 0;
    return true;
}

static OutFile *open_file(const char *path, const char *input, bool append, GError **error) {
    g_autoptr(OutFile) file = g_new0(OutFile, 1);
    file->path = g_strdup(path);
    return open_stream(file, input, append, error) ? g_steal_pointer(&file) : NULL;
}

OutFile *outfile_create(const char *path, const char *input, GError **error) {
    return open_file(path, input, false, error);
}

OutFile *outfile_append(const char *path, const char *input, GError **error) {
    return open_file(path, input, true, error);
}

void outfile_free(OutFile *file) {
    if (!file)
        return;
    if (file->stream && file->stream != stdout) {
        fflush(file->stream);
        G_GNUC_UNUSED int failed =
            file->appending && ftruncate(fileno(file->stream), file->earlier_size);
        fclose(file->stream);
    }
    draft_clear(&file->draft);
    place_clear(&file->place);
    g_free(file->path);
    g_free(file);
}

bool outfile_publish(OutFile *file, GError **error) {
    if (file->draft.place && !draft_publish(&file->draft, NULL))
        return fail_errno(error, "cannot write %s", file->path);
    file->appending = false;
    return true;
}

bool outfile_commit(OutFile *file, GError **error) {
    if (fflush(file->stream) || ferror(file->stream) ||
        (file->stream != stdout && fclose(g_steal_pointer(&file->stream))))
        return fail_errno(error, "cannot write %s", file->path);
    return outfile_publish(file, error);
}

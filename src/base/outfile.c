#include "src/base/outfile.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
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

static bool check_target(const char *path, const char *input, GError **error) {
    struct stat named, source;
    if (input && !stat(path, &named) && !stat(input, &source) && S_ISREG(source.st_mode) &&
        is_same_file(&named, &source))
        return fail(error, "%s is the input; give another name for the output", path);
    if (!lstat(path, &named) && S_ISLNK(named.st_mode) && named.st_uid && named.st_uid != geteuid())
        return fail(error, "%s is another user's symbolic link; give another name", path);
    return true;
}

// Gives the descriptor of a new file beside the one to replace, with that one's permissions.
static int open_beside(OutFile *file, const struct stat *earlier) {
    if (earlier) {
        char *real = realpath(file->path, NULL);
        if (!real)
            return -1;
        g_free(file->path);
        file->path = real;
        if (access(real, W_OK))
            return -1;
    }
    g_autofree char *folder = g_path_get_dirname(file->path);
    g_autofree char *temporary = g_build_filename(folder, ".ptrace-XXXXXX", NULL);
    int fd =
        g_mkstemp_full(temporary, O_WRONLY | O_CLOEXEC, earlier ? earlier->st_mode & 0666 : 0666);
    if (fd >= 0)
        file->temporary = g_steal_pointer(&temporary);
    return fd;
}

static OutFile *open_file(const char *path, const char *input, bool append, GError **error) {
    if (!check_target(path, input, error))
        return NULL;
    g_autoptr(OutFile) file = g_new0(OutFile, 1);
    file->path = g_strdup(path);
    if (is_stdout(path)) {
        file->stream = stdout;
        return g_steal_pointer(&file);
    }
    struct stat earlier;
    bool exists = !stat(path, &earlier);
    bool in_place = exists && (append || !S_ISREG(earlier.st_mode));
    int fd = in_place ? open(path, O_WRONLY | O_APPEND | O_CLOEXEC | O_NOCTTY)
                      : open_beside(file, exists ? &earlier : NULL);
    if (fd < 0 || !(file->stream = fdopen(fd, "w"))) {
        fail_errno(error, "cannot write %s", path);
        return NULL;
    }
    file->appending = in_place && S_ISREG(earlier.st_mode);
    file->earlier_size = file->appending ? earlier.st_size : 0;
    return g_steal_pointer(&file);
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
    if (file->temporary)
        unlink(file->temporary);
    g_free(file->temporary);
    g_free(file->path);
    g_free(file);
}

bool outfile_publish(OutFile *file, GError **error) {
    if (file->temporary && rename(file->temporary, file->path))
        return fail_errno(error, "cannot write %s", file->path);
    g_clear_pointer(&file->temporary, g_free);
    file->appending = false;
    return true;
}

bool outfile_commit(OutFile *file, GError **error) {
    if (fflush(file->stream) || ferror(file->stream) ||
        (file->stream != stdout && fclose(g_steal_pointer(&file->stream))))
        return fail_errno(error, "cannot write %s", file->path);
    return outfile_publish(file, error);
}

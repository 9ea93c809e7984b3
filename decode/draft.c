#include "decode/draft.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

static const char *choose_name(Draft *draft) {
    snprintf(draft->name, sizeof draft->name, ".ptrace-%08x%04x", g_random_int(),
             g_random_int() >> 16);
    return draft->name;
}

int draft_begin(Draft *draft, const Place *place, mode_t mode) {
    *draft = (Draft){place, -1};
    // NFS has no nameless files, and naming one takes /proc.
    if (!access("/proc/self/fd", F_OK))
        draft->fd = openat(place->folder, ".", O_WRONLY | O_TMPFILE | O_CLOEXEC, mode);
    if (draft->fd < 0)
        draft->fd = openat(place->folder, choose_name(draft),
                           O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (draft->fd >= 0)
        return fcntl(draft->fd, F_DUPFD_CLOEXEC, 0);
    *draft = (Draft){0};
    return -1;
}

bool draft_publish(Draft *draft, const char *keep_as) {
    int folder = draft->place->folder;
    const char *name = draft->place->name;
    g_autofree char *nameless = g_strdup_printf("/proc/self/fd/%d", draft->fd);
    if ((!*draft->name &&
         linkat(AT_FDCWD, nameless, folder, choose_name(draft), AT_SYMLINK_FOLLOW)) ||
        (keep_as && renameat(folder, name, folder, keep_as) && errno != ENOENT) ||
        renameat(folder, draft->name, folder, name))
        return false;
    *draft->name = 0;
    draft_clear(draft);
    return true;
}

void draft_clear(Draft *draft) {
    if (*draft->name)
        unlinkat(draft->place->folder, draft->name, 0);
    if (draft->place)
        close(draft->fd);
    *draft = (Draft){0};
}

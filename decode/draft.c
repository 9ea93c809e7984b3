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

static bool link_as(const Draft *draft, const char *name) {
    g_autofree char *nameless = g_strdup_printf("/proc/self/fd/%d", draft->fd);
    return !linkat(AT_FDCWD, nameless, draft->place->folder, name, AT_SYMLINK_FOLLOW);
}

// A link cannot replace a file, so for that the draft needs a name of its own for an instant.
static bool take_place(Draft *draft) {
    const Place *place = draft->place;
    if (!*draft->name && link_as(draft, place->name))
        return true;
    return (*draft->name || link_as(draft, choose_name(draft))) &&
           !renameat(place->folder, draft->name, place->folder, place->name);
}

bool draft_publish(Draft *draft, const char *keep_as) {
    int folder = draft->place->folder;
    if ((keep_as && renameat(folder, draft->place->name, folder, keep_as) && errno != ENOENT) ||
        !take_place(draft))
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

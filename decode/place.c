#include "decode/place.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/statfs.h>
#include <unistd.h>

enum { MOST_LINKS = 40 };

typedef struct {
    Place *place;
    const char *path; // for messages
    int links;
    GError **error;
} Walk;

static bool is_trusted(uid_t owner) {
    const char *sudoer = geteuid() ? NULL : g_getenv("SUDO_UID");
    return !owner || owner == geteuid() || (sudoer && g_ascii_strtoull(sudoer, NULL, 10) == owner);
}

static bool is_public(int folder) {
    struct stat status;
    return fstat(folder, &status) || status.st_mode & S_IWOTH;
}

// The links of /proc lead to open files, whatever their text says.
static bool is_in_proc(int folder) {
    struct statfs system;
    return !fstatfs(folder, &system) && system.f_type == PROC_SUPER_MAGIC;
}

static bool cannot_reach(const Walk *walk) {
    return fail_errno(walk->error, "cannot write %s", walk->path);
}

static bool enter(Walk *walk, const char *name, int flags) {
    int inner = openat(walk->place->folder, name, O_PATH | O_DIRECTORY | O_CLOEXEC | flags);
    if (inner < 0)
        return cannot_reach(walk);
    if (walk->place->folder >= 0)
        close(walk->place->folder);
    walk->place->folder = inner;
    return true;
}

// Leaves the name of the link, or of nothing, in the place. `target` is "" unless it is a link.
static bool look_at(Walk *walk, const char *name, char target[PATH_MAX]) {
    Place *place = walk->place;
    g_free(place->name);
    place->name = g_strdup(name);
    int found = openat(place->folder, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    *target = 0;
    if (!(place->exists = found >= 0))
        return errno == ENOENT || cannot_reach(walk);
    fstat(found, &place->status);
    ssize_t size = readlinkat(found, "", target, PATH_MAX - 1);
    target[MAX(size, 0)] = 0;
    close(found);
    return true;
}

// Colleagues' links to shared folders are ordinary. They endanger only root, and public folders.
static bool may_follow(Walk *walk, bool is_last) {
    const Place *place = walk->place;
    if (!is_trusted(place->status.st_uid) && (is_last || !geteuid() || is_public(place->folder)))
        return fail(walk->error,
                    "cannot write %s: %s is another user's symbolic link; give another name",
                    walk->path, place->name);
    errno = ELOOP;
    return ++walk->links <= MOST_LINKS || cannot_reach(walk);
}

static bool follow(Walk *walk, const char *path, bool ends_here, bool follows_name);

static bool take_step(Walk *walk, const char *name, bool is_last, bool follows_name) {
    Place *place = walk->place;
    g_autofree char *target = g_malloc(PATH_MAX);
    if (!look_at(walk, name, target))
        return false;
    if (!*target || (is_last && !follows_name))
        return is_last || enter(walk, name, O_NOFOLLOW);
    if (!may_follow(walk, is_last))
        return false;
    if (!is_in_proc(place->folder))
        return follow(walk, target, is_last, follows_name);
    if (!is_last)
        return enter(walk, name, 0);
    place->is_descriptor = true;
    return !fstatat(place->folder, name, &place->status, 0) || cannot_reach(walk);
}

static bool follow(Walk *walk, const char *path, bool ends_here, bool follows_name) {
    g_auto(GStrv) names = g_strsplit(path, "/", -1);
    bool is_sound = *path != '/' || enter(walk, "/", 0);
    for (char **name = names; is_sound && *name; name++)
        is_sound = take_step(walk, **name ? *name : ".", ends_here && !name[1], follows_name);
    return is_sound;
}

bool place_find(Place *place, const char *path, bool follows_name, GError **error) {
    *place = (Place){AT_FDCWD, g_strdup("")};
    Walk walk = {place, path, .error = error};
    if (!*path)
        return fail(error, "the name of the output is empty");
    if ((*path != '/' && !enter(&walk, ".", 0)) || !follow(&walk, path, true, follows_name))
        return false;
    place->is_planted =
        place->exists && !is_trusted(place->status.st_uid) && is_public(place->folder);
    return true;
}

void place_clear(Place *place) {
    if (place->name && place->folder >= 0)
        close(place->folder);
    g_free(place->name);
    *place = (Place){0};
}

int place_open(const Place *place, int flags) {
    int fd = openat(place->folder, place->name,
                    flags | O_CLOEXEC | O_NOCTTY | (place->is_descriptor ? 0 : O_NOFOLLOW));
    struct stat now;
    if (fd < 0 || (!fstat(fd, &now) && now.st_dev == place->status.st_dev &&
                   now.st_ino == place->status.st_ino && now.st_uid == place->status.st_uid))
        return fd;
    close(fd);
    errno = ESTALE;
    return -1;
}

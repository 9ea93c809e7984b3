#include "src/record/members.h"

#include "src/record/proc.h"

#include <stdlib.h>

enum { STAT_VIRTUAL_SIZE = 23 };

static void add(GArray *members, pid_t pid) {
    if (pid > 0 && proc_stat_number(pid, STAT_VIRTUAL_SIZE) && !proc_is_ptrace(pid))
        g_array_append_val(members, pid);
}

static void add_cgroup(GArray *members, const char *folder) {
    g_autofree char *list = g_build_filename(folder, "cgroup.procs", NULL), *text = NULL;
    if (!g_file_get_contents(list, &text, NULL, NULL))
        return;
    g_auto(GStrv) lines = g_strsplit(text, "\n", 0);
    for (char **line = lines; *line; line++)
        add(members, (pid_t)strtol(*line, NULL, 10));
    g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        g_autofree char *below = g_build_filename(folder, name, NULL);
        add_cgroup(members, below);
    }
}

GArray *members_of(int cgroup) {
    GArray *members = g_array_new(false, false, sizeof(pid_t));
    if (cgroup >= 0) {
        g_autofree char *folder = g_strdup_printf("/proc/self/fd/%d", cgroup);
        add_cgroup(members, folder);
        return members;
    }
    g_autoptr(GDir) entries = g_dir_open("/proc", 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));)
        add(members, (pid_t)strtol(name, NULL, 10));
    return members;
}

#include "src/record/proc.h"

#include "decode/tables.h"
#include "src/record/kernel.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

char *proc_read(pid_t pid, const char *name, size_t *length) {
    g_autofree char *path = g_strdup_printf("/proc/%d/%s", pid, name);
    char *contents;
    return g_file_get_contents(path, &contents, length, NULL) ? contents : NULL;
}

static void clear_mapping(void *mapping) {
    g_free(((ProcMapping *)mapping)->path);
}

// "START-END rwxp OFFSET MAJOR:MINOR INODE   PATH"
ProcMapping proc_parse_mapping(char *at) {
    ProcMapping mapping = {.start = strtoull(at, &at, 16)};
    mapping.end = strtoull(at + 1, &at, 16);
    mapping.traits = (at[1] == 'r' ? MAPPING_READ : 0) | (at[2] == 'w' ? MAPPING_WRITE : 0) |
                     (at[3] == 'x' ? MAPPING_EXEC : 0) | (at[4] == 's' ? MAPPING_SHARED : 0);
    mapping.offset = strtoull(at + 5, &at, 16);
    unsigned major = strtoul(at, &at, 16);
    mapping.device = makedev(major, strtoul(at + 1, &at, 16));
    mapping.inode = strtoull(at, &at, 10);
    mapping.path = g_strdup(at + strspn(at, " "));
    return mapping;
}

GArray *proc_mappings(pid_t pid) {
    g_autofree char *text = proc_read(pid, "maps", NULL);
    if (!text || !*text)
        return NULL;
    GArray *mappings = g_array_new(false, false, sizeof(ProcMapping));
    g_array_set_clear_func(mappings, clear_mapping);
    for (char *line = text, *end; (end = strchr(line, '\n')); line = end + 1) {
        *end = 0;
        ProcMapping mapping = proc_parse_mapping(line);
        g_array_append_val(mappings, mapping);
    }
    return mappings;
}

GArray *proc_threads(pid_t pid) {
    GArray *threads = g_array_new(false, false, sizeof(pid_t));
    g_autofree char *path = g_strdup_printf("/proc/%d/task", pid);
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
    for (const char *name; folder && (name = g_dir_read_name(folder));) {
        pid_t tid = (pid_t)strtol(name, NULL, 10);
        g_array_append_val(threads, tid);
    }
    return threads;
}

GArray *proc_children(pid_t pid) {
    GArray *children = g_array_new(false, false, sizeof(pid_t));
    g_autoptr(GArray) threads = proc_threads(pid);
    for (unsigned i = 0; i < threads->len; i++) {
        g_autofree char *name =
            g_strdup_printf("task/%d/children", g_array_index(threads, pid_t, i));
        g_autofree char *text = proc_read(pid, name, NULL);
        pid_t child;
        for (char *at = text; at && (child = (pid_t)strtol(at, &at, 10));)
            g_array_append_val(children, child);
    }
    return children;
}

int64_t proc_status_number(pid_t pid, const char *field) {
    g_autofree char *status = proc_read(pid, "status", NULL);
    g_autofree char *label = g_strdup_printf("\n%s:", field);
    if (!status)
        return -1;
    const char *found = strstr(status, label);
    return found ? strtoll(found + strlen(label), NULL, 10) : -1;
}

uint64_t proc_stat_number(pid_t pid, int field) {
    g_autofree char *status = proc_read(pid, "stat", NULL);
    const char *at = status ? strrchr(status, ')') : NULL; // the end of field 2
    for (int passed = 2; at && passed < field; passed++)
        at = strchr(at + 1, ' ');
    return at ? g_ascii_strtoull(at, NULL, 10) : 0;
}

// 1 if a page of the category was found, 0 if none was, -1 if the kernel cannot say.
static int find_page(int pagemap, uint64_t start, uint64_t end, uint64_t category,
                     struct page_region *found) {
    struct pm_scan_arg scan = {sizeof scan,
                               .start = start,
                               .end = end,
                               .vec = (uintptr_t)found,
                               .vec_len = 1,
                               .max_pages = 1,
                               .category_mask = category,
                               .return_mask = category};
    return ioctl(pagemap, PAGEMAP_SCAN, &scan);
}

uint64_t pagemap_next_present(int pagemap, uint64_t start, uint64_t end) {
    struct page_region found = {0};
    int count = find_page(pagemap, start, end, PAGE_IS_PRESENT, &found);
    return count < 0 ? start : count ? found.start : end;
}

bool pagemap_is_huge(int pagemap, uint64_t page_start) {
    return find_page(pagemap, page_start, page_start + 1, PAGE_IS_HUGE, &(struct page_region){0}) >
           0;
}

uint64_t proc_start_ticks(pid_t pid) {
    enum { STAT_START_TIME = 22 };
    return proc_stat_number(pid, STAT_START_TIME);
}

char *proc_name(pid_t pid) {
    char *name = proc_read(pid, "comm", NULL);
    return name ? g_strchomp(name) : g_strdup("");
}

char *proc_command(pid_t pid) {
    size_t length;
    g_autofree char *text = proc_read(pid, "cmdline", &length);
    if (!text || !length)
        return NULL;
    g_autoptr(GPtrArray) words = g_ptr_array_new();
    for (char *word = text; word < text + length; word += strlen(word) + 1)
        g_ptr_array_add(words, word);
    g_ptr_array_add(words, NULL);
    return quote_words((char **)words->pdata);
}

bool proc_is_ptrace(pid_t pid) {
    g_autofree char *path = g_strdup_printf("/proc/%d/exe", pid);
    // A fresh stat would wait on a FUSE server that may be stopped under our own tracing.
    struct statx theirs, ours;
    return !statx(AT_FDCWD, path, AT_STATX_DONT_SYNC, STATX_INO, &theirs) &&
           !statx(AT_FDCWD, "/proc/self/exe", AT_STATX_DONT_SYNC, STATX_INO, &ours) &&
           theirs.stx_ino == ours.stx_ino && theirs.stx_dev_major == ours.stx_dev_major &&
           theirs.stx_dev_minor == ours.stx_dev_minor;
}

char *quote_words(char *const *words) {
    static const char plain[] = G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "%+,-./:=@_";
    GString *line = g_string_new(NULL);
    for (char *const *word = words; *word; word++) {
        bool is_plain = **word && !(*word)[strspn(*word, plain)];
        g_autofree char *quoted = is_plain ? NULL : g_shell_quote(*word);
        g_string_append_printf(line, "%s%s", word == words ? "" : " ", is_plain ? *word : quoted);
    }
    return g_string_free(line, false);
}

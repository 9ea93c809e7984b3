// The kernel makes smaps by walking page tables, so a huge mapping with few pages costs little.
#include "src/inspect/page_counts.h"
#include "src/record/proc.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { HUGETLB = 1 << PAGES_RESIDENT | 1 << PAGES_HUGE | 1 << PAGES_WIRED };

static const struct {
    const char *label;
    unsigned states;
} fields[] = {
    {"Size:", 1 << PAGES_ALL},
    {"Rss:", 1 << PAGES_RESIDENT},
    {"Swap:", 1 << PAGES_SWAPPED},
    {"Shared_Dirty:", 1 << PAGES_DIRTY},
    {"Private_Dirty:", 1 << PAGES_DIRTY},
    {"AnonHugePages:", 1 << PAGES_HUGE},
    {"ShmemPmdMapped:", 1 << PAGES_HUGE},
    {"FilePmdMapped:", 1 << PAGES_HUGE},
    {"Shared_Hugetlb:", HUGETLB},
    {"Private_Hugetlb:", HUGETLB},
};

typedef struct {
    GArray *regions;
    GHashTable *indexes; // by protection and name, from 1
    RegionPages *current;
    int64_t earlier_resident; // of `current`, before this mapping
} Tally;

static void begin_mapping(Tally *tally, const char *protection, const char *path) {
    char *key = g_strconcat(protection, path, NULL);
    unsigned index = GPOINTER_TO_UINT(g_hash_table_lookup(tally->indexes, key));
    if (!index) {
        RegionPages region = {g_strdup(*path ? path : "[anon]")};
        g_strlcpy(region.protection, protection, sizeof region.protection);
        index = g_array_append_val(tally->regions, region)->len;
    }
    g_hash_table_insert(tally->indexes, key, GUINT_TO_POINTER(index));
    tally->current = &g_array_index(tally->regions, RegionPages, index - 1);
    tally->earlier_resident = tally->current->pages[PAGES_RESIDENT];
}

static void add_field(Tally *tally, const char *line) {
    int64_t *pages = tally->current->pages;
    // "Locked:" divides a page among the processes that map it, so the flag is used instead.
    if (g_str_has_prefix(line, "VmFlags:") && strstr(line, " lo "))
        pages[PAGES_WIRED] += pages[PAGES_RESIDENT] - tally->earlier_resident;
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++) {
        if (*line != *fields[i].label || !g_str_has_prefix(line, fields[i].label))
            continue;
        int64_t count = strtoll(line + strlen(fields[i].label), NULL, 10) / (getpagesize() / 1024);
        for (PageState state = 0; state < PAGE_STATE_COUNT; state++)
            pages[state] += fields[i].states >> state & 1 ? count : 0;
    }
}

static bool read_smaps(Tally *tally, pid_t tid) {
    g_autofree char *path = g_strdup_printf("/proc/%d/smaps", tid);
    FILE *smaps = fopen(path, "re");
    if (!smaps)
        return false;
    g_autofree char *line = NULL;
    size_t capacity;
    for (ssize_t length; (length = getline(&line, &capacity, smaps)) > 0;) {
        char protection[sizeof "rwxp"];
        int name_at = 0;
        line[length - 1] = 0;
        if (!g_ascii_isupper(*line) &&
            sscanf(line, "%*s %4s %*s %*s %*s %n", protection, &name_at) == 1)
            begin_mapping(tally, protection, line + name_at);
        else if (tally->current)
            add_field(tally, line);
    }
    bool is_read = !ferror(smaps);
    fclose(smaps);
    return is_read;
}

static int most_resident_first(const void *left, const void *right) {
    int64_t a = ((const RegionPages *)left)->pages[PAGES_RESIDENT];
    int64_t b = ((const RegionPages *)right)->pages[PAGES_RESIDENT];
    return (a < b) - (a > b);
}

static void clear_region(void *region) {
    g_free(((RegionPages *)region)->region);
}

GArray *process_pages(pid_t pid, GError **error) {
    g_autoptr(GArray) regions = g_array_new(false, false, sizeof(RegionPages));
    g_array_set_clear_func(regions, clear_region);
    g_autoptr(GHashTable) indexes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Tally tally = {regions, indexes};
    // A main thread that has exited shows no memory, while the others still run.
    g_autoptr(GArray) threads = proc_threads(pid);
    for (unsigned i = 0; i < threads->len && !regions->len; i++)
        if (!read_smaps(&tally, g_array_index(threads, pid_t, i))) {
            fail_errno(error, "cannot read the memory map of process %d", pid);
            return NULL;
        }
    if (!regions->len) {
        fail(error, threads->len ? "process %d has no memory of its own" : "there is no process %d",
             pid);
        return NULL;
    }
    g_array_sort(regions, most_resident_first);
    return g_steal_pointer(&regions);
}

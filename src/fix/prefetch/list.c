#include "src/fix/prefetch/list.h"

#include "src/base/escape.h"
#include "src/convert/source.h"

#include <inttypes.h>
#include <string.h>

enum { MAX_RANGES = 1000000 };

static void clear_file(void *file) {
    g_free(((ListedFile *)file)->path);
}

PrefetchList *prefetch_list_new(void) {
    PrefetchList *list = g_new(PrefetchList, 1);
    *list = (PrefetchList){g_array_new(false, false, sizeof(ListedFile)),
                           g_array_new(false, false, sizeof(Range)),
                           g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    g_array_set_clear_func(list->files, clear_file);
    return list;
}

void prefetch_list_free(PrefetchList *list) {
    if (!list)
        return;
    g_hash_table_destroy(list->file_ids);
    g_array_unref(list->ranges);
    g_array_unref(list->files);
    g_free(list);
}

uint32_t prefetch_list_intern(PrefetchList *list, const char *path, uint64_t size,
                              uint64_t modified) {
    g_autofree char *key = g_strdup_printf("%" PRIu64 " %" PRIu64 " %s", size, modified, path);
    void *id;
    if (g_hash_table_lookup_extended(list->file_ids, key, NULL, &id))
        return GPOINTER_TO_UINT(id);
    g_hash_table_insert(list->file_ids, g_steal_pointer(&key), GUINT_TO_POINTER(list->files->len));
    g_array_append_vals(list->files, &(ListedFile){g_strdup(path), size, modified}, 1);
    return list->files->len - 1;
}

uint64_t prefetch_list_bytes(const PrefetchList *list) {
    uint64_t bytes = 0;
    for (unsigned i = 0; i < list->ranges->len; i++) {
        const Range *range = &g_array_index(list->ranges, Range, i);
        bytes += range->end - range->start;
    }
    return bytes;
}

void prefetch_list_write(const PrefetchList *list, const GPtrArray *remarks, FILE *stream) {
    fputs(
        "# For 'ptrace prefetch': offset, length, the file's size, its time of change, its path\n",
        stream);
    for (unsigned i = 0; i < remarks->len; i++) {
        g_autoptr(GString) line = g_string_new("# ");
        escape_for_terminal(line, remarks->pdata[i]);
        fprintf(stream, "%s\n", line->str);
    }
    for (unsigned i = 0; i < list->ranges->len; i++) {
        const Range *range = &g_array_index(list->ranges, Range, i);
        const ListedFile *file = listed_file(list, range->file);
        g_autofree char *path = g_strescape(file->path, NULL);
        fprintf(stream, "%" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 " \"%s\"\n", range->start,
                range->end - range->start, file->size, file->modified, path);
    }
}

static bool take_number(char **at, uint64_t *number) {
    char *start = *at;
    *number = g_ascii_strtoull(start, at, 10);
    size_t blanks = strspn(*at, " \t");
    *at += blanks;
    return g_ascii_isdigit(*start) && blanks && *number < UINT64_MAX;
}

static bool add_line(PrefetchList *list, char *at) {
    uint64_t start, length, size, modified;
    if (!take_number(&at, &start) || !take_number(&at, &length) || !take_number(&at, &size) ||
        !take_number(&at, &modified) || size > INT64_MAX || start > size || length > size - start ||
        !g_str_has_prefix(at, "\"/") || !g_str_has_suffix(at, "\""))
        return false;
    g_autofree char *quoted = g_strcompress(at + 1);
    quoted[strlen(quoted) - 1] = 0;
    Range range = {prefetch_list_intern(list, quoted, size, modified), start, start + length};
    g_array_append_val(list->ranges, range);
    return true;
}

PrefetchList *prefetch_list_read(const char *path, GError **error) {
    g_autoptr(Source) source = source_open(path, true, error);
    if (!source)
        return NULL;
    g_autoptr(PrefetchList) list = prefetch_list_new();
    for (char *line; (line = source_line(source));) {
        if (!add_line(list, line)) {
            source_fail(source, error, line,
                        "is no line of a prefetch list, which 'ptrace prefetch -i TRACE -o LIST' "
                        "writes");
            return NULL;
        }
        if (list->ranges->len > MAX_RANGES) {
            source_fail(source, error, NULL, "the list has more than a million ranges");
            return NULL;
        }
    }
    if (source->error) {
        g_propagate_error(error, g_steal_pointer(&source->error));
        return NULL;
    }
    return g_steal_pointer(&list);
}

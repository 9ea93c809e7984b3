// A prefetch list: ranges of files, in the order in which to load them.
//
// In its file a range is one line, OFFSET LENGTH SIZE MODIFIED "PATH", which stands on its own, so
// that lists can be joined with cat and thinned with grep.
#pragma once

#include "decode/error.h"

#include <stdint.h>
#include <stdio.h>

// One version of a file.
typedef struct {
    char *path;
    uint64_t size, modified; // nanoseconds since 1970
} ListedFile;

typedef struct {
    uint32_t file;
    uint64_t start, end; // bytes
    uint64_t first_use;  // only while a list is made
} Range;

typedef struct {
    GArray *files, *ranges;
    GHashTable *file_ids;
} PrefetchList;

PrefetchList *prefetch_list_new(void);
void prefetch_list_free(PrefetchList *list);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PrefetchList, prefetch_list_free)

// The index of this version of the file, which is added if it is new.
uint32_t prefetch_list_intern(PrefetchList *list, const char *path, uint64_t size,
                              uint64_t modified);
uint64_t prefetch_list_bytes(const PrefetchList *list);

static inline const ListedFile *listed_file(const PrefetchList *list, uint32_t index) {
    return &g_array_index(list->files, ListedFile, index);
}

// `remarks` become comments.
void prefetch_list_write(const PrefetchList *list, const GPtrArray *remarks, FILE *stream);
PrefetchList *prefetch_list_read(const char *path, GError **error);

#include "decode/perf_map.h"

#include "decode/address_space.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { CHUNK_BYTES = 1 << 16, MAX_MAP_BYTES = 1 << 30, MAX_FUNCTIONS = 4000000 };

struct PerfMap {
    int fd;
    off_t consumed;
    bool in_long_line;  // one that does not fit a chunk, and is being skipped
    GArray *functions;  // from index 1
    AddressSpace *code; // a piece's `mapping` is an index of `functions`
    GStringChunk *names;
};

PerfMap *perf_map_new(int fd) {
    PerfMap *map = g_new0(PerfMap, 1);
    map->fd = fd;
    map->functions = g_array_set_size(g_array_new(false, true, sizeof(JitFunction)), 1);
    map->code = address_space_new();
    map->names = g_string_chunk_new(CHUNK_BYTES);
    return map;
}

void perf_map_free(PerfMap *map) {
    if (!map)
        return;
    close(map->fd);
    g_array_unref(map->functions);
    address_space_free(map->code);
    g_string_chunk_free(map->names);
    g_free(map);
}

static void add_line(PerfMap *map, char *line) {
    char *after_start, *after_size;
    uint64_t start = g_ascii_strtoull(line, &after_start, 16);
    uint64_t size = g_ascii_strtoull(after_start, &after_size, 16);
    if (!g_ascii_isspace(*after_start) || !g_ascii_isspace(*after_size) || size > UINT32_MAX)
        return;
    const char *name = g_strstrip(after_size);
    if (!*name)
        return;
    JitFunction function = {g_string_chunk_insert(map->names, name), start};
    address_space_set(map->code, start, start + size, map->functions->len);
    g_array_append_val(map->functions, function);
}

// Returns how many bytes it is done with.
static size_t add_lines(PerfMap *map, char *text, size_t size) {
    char *line = text;
    for (char *end; (end = memchr(line, '\n', text + size - line)); line = end + 1) {
        *end = 0;
        if (!map->in_long_line)
            add_line(map, line);
        map->in_long_line = false;
    }
    if (line > text || size < CHUNK_BYTES)
        return line - text;
    map->in_long_line = true;
    return size;
}

static bool is_full(const PerfMap *map) {
    return map->consumed >= MAX_MAP_BYTES || map->functions->len > MAX_FUNCTIONS;
}

bool perf_map_update(PerfMap *map, bool is_final) {
    unsigned known = map->functions->len;
    struct stat status;
    // The JVM writes its whole map anew, each time that it is asked for one.
    if (!fstat(map->fd, &status) && status.st_size < map->consumed)
        map->consumed = 0;
    char chunk[CHUNK_BYTES];
    for (ssize_t size;
         !is_full(map) && (size = pread(map->fd, chunk, CHUNK_BYTES, map->consumed)) > 0;) {
        if (is_final && size < CHUNK_BYTES)
            chunk[size++] = '\n';
        size_t done = add_lines(map, chunk, size);
        if (!done)
            break;
        map->consumed += (off_t)done;
    }
    return map->functions->len > known;
}

const JitFunction *perf_map_find(PerfMap *map, uint64_t address) {
    // Lines that were not read may have given the address to other code.
    const Piece *piece = is_full(map) ? NULL : address_space_find(map->code, address);
    return piece ? &g_array_index(map->functions, JitFunction, piece->mapping) : NULL;
}

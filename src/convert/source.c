#include "src/convert/source.h"

#include "decode/scan.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

enum { PACKED_CAPACITY = SOURCE_CAPACITY / 8, MAGIC_SIZE = 4, LONGEST_QUOTATION = 60 };
// zstd can make gigabytes of a few kilobytes, which no real program's references allow.
enum { FREE_EXPANSION = 64 * SOURCE_CAPACITY, MAX_EXPANSION = 1000 };

struct Feed {
    int fd;
    uint64_t size, consumed; // of the file; a pipe's size is 0
    uint64_t expanded;       // what zstd has made of that
    ZSTD_DStream *zstd;      // or NULL
    ZSTD_inBuffer input;
    bool in_frame;
    char packed[PACKED_CAPACITY];
    char buffer[SOURCE_CAPACITY + SOURCE_SLACK];
};

// Reads until `size` bytes have come, so that a slow pipe gives the same result as a file.
static size_t read_file(Source *source, char *into, size_t size) {
    Feed *feed = source->feed;
    size_t filled = 0;
    for (ssize_t got = 1; got && filled < size; filled += got) {
        got = TEMP_FAILURE_RETRY(read(feed->fd, into + filled, size - filled));
        if (got < 0)
            return fail_errno(&source->error, "cannot read %s", source->name);
    }
    feed->consumed += filled;
    if (scan_progress && feed->size)
        scan_progress(MIN((double)feed->consumed / (double)feed->size, 1));
    return filled;
}

static size_t read_zstd(Source *source, char *into, size_t size) {
    Feed *feed = source->feed;
    ZSTD_outBuffer output = {into, size, 0};
    while (output.pos < size && !source->error) {
        if (feed->input.pos == feed->input.size)
            feed->input =
                (ZSTD_inBuffer){feed->packed, read_file(source, feed->packed, PACKED_CAPACITY), 0};
        if (source->error || (!feed->input.size && !feed->in_frame))
            break;
        size_t before = output.pos;
        size_t result = ZSTD_decompressStream(feed->zstd, &output, &feed->input);
        feed->in_frame = result != 0;
        if (ZSTD_isError(result))
            fail(&source->error, "cannot decompress %s: %s", source->name,
                 ZSTD_getErrorName(result));
        else if (!feed->input.size && output.pos == before && feed->in_frame)
            fail(&source->error, "cannot decompress %s: it is cut short", source->name);
    }
    feed->expanded += output.pos;
    if (!source->error && feed->expanded > FREE_EXPANSION + MAX_EXPANSION * feed->consumed)
        fail(&source->error,
             "%s expands over %d times; if that is right, pipe it in through zstdcat", source->name,
             MAX_EXPANSION);
    return output.pos;
}

bool source_fill(Source *source) {
    Feed *feed = source->feed;
    if (source->error || feed->fd < 0)
        return false;
    size_t kept = source->end - source->at;
    source->at = memmove(feed->buffer, source->at, kept);
    size_t got =
        (feed->zstd ? read_zstd : read_file)(source, source->at + kept, SOURCE_CAPACITY - kept);
    source->end = source->at + kept + got;
    *source->end = 0;
    return got && !source->error;
}

static void detect_zstd(Source *source) {
    Feed *feed = source->feed;
    size_t got = read_file(source, feed->packed, MAGIC_SIZE);
    uint32_t magic;
    memcpy(&magic, feed->packed, sizeof magic);
    magic = GUINT32_FROM_LE(magic);
    if (magic == ZSTD_MAGICNUMBER ||
        (magic & ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START) {
        feed->zstd = ZSTD_createDStream();
        feed->input = (ZSTD_inBuffer){feed->packed, got, 0};
    } else {
        source->end = mempcpy(source->at, feed->packed, got);
    }
}

static bool begin_text(Source *source, GError **error) {
    size_t length = source->end - source->at;
    if (g_str_has_prefix(source->at, "\xff\xfe") || g_str_has_prefix(source->at, "\xfe\xff"))
        return fail(error, "%s is UTF-16: convert it with 'iconv -f UTF-16 -t UTF-8'",
                    source->name);
    if (g_str_has_prefix(source->at, "\x1f\x8b"))
        return fail(error, "%s is gzip: pipe it in through zcat", source->name);
    if (!memchr(source->at, '\n', length) && memchr(source->at, '\r', length))
        source->newline = '\r';
    if (g_str_has_prefix(source->at, "\xef\xbb\xbf"))
        source->at += 3;
    return true;
}

Source *source_open(const char *path, bool is_text, GError **error) {
    bool is_stdin = !strcmp(path, "-");
    g_autoptr(Source) source = g_new(Source, 1);
    Feed *feed = g_new0(Feed, 1);
    *source = (Source){.name = is_stdin ? "standard input" : path,
                       .at = feed->buffer,
                       .end = feed->buffer,
                       .newline = '\n',
                       .feed = feed};
    feed->fd = is_stdin ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    struct stat status;
    if (feed->fd < 0 || fstat(feed->fd, &status)) {
        fail_errno(error, "cannot open %s", source->name);
        return NULL;
    }
    feed->size = S_ISREG(status.st_mode) ? status.st_size : 0;
    detect_zstd(source);
    source_fill(source);
    return !is_text || begin_text(source, error) ? g_steal_pointer(&source) : NULL;
}

Source *source_preview(const Source *source) {
    Source *preview = g_memdup2(source, sizeof *source);
    preview->error = NULL;
    preview->feed = g_new0(Feed, 1);
    preview->feed->fd = -1;
    preview->at = preview->feed->buffer;
    preview->end = mempcpy(preview->at, source->at, source->end - source->at);
    return preview;
}

void source_free(Source *source) {
    if (!source)
        return;
    if (source->feed->fd >= 0)
        close(source->feed->fd);
    ZSTD_freeDStream(source->feed->zstd);
    g_clear_error(&source->error);
    g_free(source->feed);
    g_free(source);
}

char *source_raw_line(Source *source) {
    char *stop;
    while (!(stop = memchr(source->at, source->newline, source->end - source->at)) &&
           source_fill(source))
        ;
    if (source->error || source->at == source->end)
        return NULL;
    char *line = source->at;
    source->at = stop ? stop + 1 : source->end;
    source->line++;
    stop = stop ? stop : source->end;
    *stop = 0;
    if (line + strlen(line) != stop)
        source_fail(source, &source->error, NULL, "this is not text");
    else if (stop - line == SOURCE_CAPACITY)
        source_fail(source, &source->error, NULL, "the line is longer than 1 MiB");
    if (stop > line && stop[-1] == '\r')
        stop[-1] = 0;
    return source->error ? NULL : line;
}

char *source_line(Source *source) {
    for (char *line; (line = source_raw_line(source));) {
        while (g_ascii_isspace(*line))
            line++;
        if (*line && *line != '#')
            return g_strchomp(line);
    }
    return NULL;
}

bool source_fail(const Source *source, GError **error, const char *text, const char *problem, ...) {
    va_list arguments;
    va_start(arguments, problem);
    g_autofree char *said = g_strdup_vprintf(problem, arguments);
    va_end(arguments);
    g_autofree char *quotation =
        text ? g_strdup_printf("'%.*s%s' ", LONGEST_QUOTATION, text,
                               strlen(text) > LONGEST_QUOTATION ? "..." : "")
             : g_strdup("");
    return fail(error, "%s, line %" PRIu64 ": %s%s", source->name, source->line, quotation, said);
}

#include "decode/writer.h"

#include "decode/draft.h"
#include "decode/record_block.h"
#include "decode/table_block.h"
#include "decode/trace.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

struct Writer {
    char *name; // as the user gave it
    char *path; // absolute
    Place place;
    Draft draft; // until the file is published
    int fd;
    int named_fd;    // for lsof, to which a draft's own descriptor looks deleted for ever
    int replaced_fd; // keeps the published file locked until its successor is in place
    bool is_device, was_published;
    Tables *tables;
    Coder *coder;
    GByteArray *payload, *unwritten;
    uint32_t stored_strings, stored_rows[TABLE_COUNT];
    uint64_t latest_time;
};

static bool cannot_write(const Writer *writer, GError **error) {
    return fail_errno(error, "cannot write %s", writer->name);
}

static bool write_out(Writer *writer, GError **error) {
    GByteArray *bytes = writer->unwritten;
    for (size_t done = 0; done < bytes->len;) {
        ssize_t size = TEMP_FAILURE_RETRY(write(writer->fd, bytes->data + done, bytes->len - done));
        if (size < 0)
            return cannot_write(writer, error);
        done += size;
    }
    g_byte_array_set_size(bytes, 0);
    return true;
}

static bool begin_file(Writer *writer, GError **error) {
    writer->fd = writer->is_device ? place_open(&writer->place, O_WRONLY)
                                   : draft_begin(&writer->draft, &writer->place, 0600);
    if (writer->fd < 0)
        return cannot_write(writer, error);
    flock(writer->fd, LOCK_EX | LOCK_NB);
    writer->stored_strings = 1;
    for (TableId table = 0; table < TABLE_COUNT; table++)
        writer->stored_rows[table] = table != TABLE_INFO && table != TABLE_PAGES;
    writer->latest_time = 0;
    FileHeader header = {.version = FORMAT_VERSION};
    memcpy(header.magic, TRACE_MAGIC, sizeof header.magic);
    g_byte_array_append(writer->unwritten, (const uint8_t *)&header, sizeof header);
    return write_out(writer, error);
}

// A recorder that was killed keeps its lock until the kernel has closed its events.
static bool check_not_live(const Writer *writer, GError **error) {
    enum { TRIES = 50, REST_US = 10000 };
    for (int i = 0; i < TRIES && trace_is_live(writer->path); i++)
        g_usleep(REST_US);
    return !trace_is_live(writer->path) ||
           fail(error, "%s is being recorded to; stop that recording, or name another file with -o",
                writer->name);
}

static bool check_destination(Writer *writer, GError **error) {
    if (!place_find(&writer->place, writer->name, false, error))
        return false;
    if (!writer->place.exists)
        return true;
    mode_t kind = writer->place.status.st_mode;
    writer->is_device = S_ISCHR(kind);
    if (S_ISLNK(kind))
        return fail(error, "%s is a symbolic link; name the file itself", writer->name);
    if (!S_ISREG(kind))
        return writer->is_device || fail(error, "%s is not a file", writer->name);
    // The rename would fail too, but only once the command is running.
    struct stat folder;
    if (geteuid() && geteuid() != writer->place.status.st_uid &&
        !fstat(writer->place.folder, &folder) && folder.st_mode & S_ISVTX &&
        folder.st_uid != geteuid())
        return fail(error, "%s is another user's; name another file with -o", writer->name);
    return check_not_live(writer, error);
}

Writer *writer_create(const char *path, Tables *tables, GError **error) {
    g_autoptr(Writer) writer = g_new0(Writer, 1);
    g_autofree char *folder = g_get_current_dir();
    writer->name = g_strdup(path);
    writer->path = g_path_is_absolute(path) ? g_strdup(path) : g_build_filename(folder, path, NULL);
    writer->fd = writer->named_fd = writer->replaced_fd = -1;
    writer->tables = tables;
    writer->coder = coder_new();
    writer->payload = g_byte_array_new();
    writer->unwritten = g_byte_array_new();
    if (!check_destination(writer, error) || !begin_file(writer, error))
        return NULL;
    return g_steal_pointer(&writer);
}

static void close_if_open(int *fd) {
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

void writer_free(Writer *writer) {
    if (!writer)
        return;
    draft_clear(&writer->draft);
    place_clear(&writer->place);
    close_if_open(&writer->fd);
    close_if_open(&writer->named_fd);
    close_if_open(&writer->replaced_fd);
    coder_free(writer->coder);
    g_byte_array_unref(writer->payload);
    g_byte_array_unref(writer->unwritten);
    g_free(writer->path);
    g_free(writer->name);
    g_free(writer);
}

const char *writer_path(const Writer *writer) {
    return writer->path;
}

static bool is_whole_trace(int folder, const char *name) {
    int fd = openat(folder, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    Block last;
    bool is_whole =
        fd >= 0 &&
        block_read_header(fd, lseek(fd, 0, SEEK_END) - sizeof last.header, &last) == READ_OK &&
        last.header.type == BLOCK_END;
    close_if_open(&fd);
    return is_whole;
}

// Recordings that fail again and again must not push out the last whole trace.
static char *name_for_earlier(const Place *place) {
    g_autofree char *old = g_strconcat(place->name, ".old", NULL);
    return is_whole_trace(place->folder, old) && !is_whole_trace(place->folder, place->name)
               ? g_strconcat(place->name, ".cut", NULL)
               : g_steal_pointer(&old);
}

bool writer_publish(Writer *writer, GError **error) {
    if (!writer->draft.place)
        return true;
    if (!writer->was_published && !check_not_live(writer, error))
        return false;
    g_autofree char *earlier = writer->was_published ? NULL : name_for_earlier(&writer->place);
    if (!draft_publish(&writer->draft, earlier))
        return earlier ? fail_errno(error, "cannot write %s and keep an earlier one as %s",
                                    writer->name, earlier)
                       : cannot_write(writer, error);
    writer->was_published = true;
    close_if_open(&writer->named_fd);
    writer->named_fd =
        openat(writer->place.folder, writer->place.name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    close_if_open(&writer->replaced_fd);
    return true;
}

bool writer_restart(Writer *writer, GError **error) {
    g_assert(!writer->draft.place);
    close_if_open(&writer->replaced_fd);
    writer->replaced_fd = writer->fd;
    g_array_set_size(writer->tables->rows[TABLE_PAGES], 0);
    return begin_file(writer, error);
}

// Pages may be many, so the table holds only those not stored yet.
uint32_t writer_add_page(Writer *writer, const Page *page) {
    return writer->stored_rows[TABLE_PAGES] + tables_add(writer->tables, TABLE_PAGES, page);
}

static void end_block(Writer *writer, uint32_t type, uint32_t count, GByteArray *payload) {
    BlockHeader header = block_header(type, count, payload);
    g_byte_array_append(writer->unwritten, (const uint8_t *)&header, sizeof header);
    g_byte_array_append(writer->unwritten, payload->data, payload->len);
    g_byte_array_set_size(payload, 0);
}

// The padding goes first, since a reader stops at the first block that is too heavy.
static void end_weighty_block(Writer *writer, uint32_t type, uint32_t count, uint64_t weight) {
    size_t least = weight / WEIGHT_PER_FILE_BYTE, size = writer->payload->len;
    if (least > size) {
        g_autoptr(GByteArray) zeros = g_byte_array_new_take(g_malloc0(least - size), least - size);
        end_block(writer, BLOCK_PADDING, 0, zeros);
    }
    end_block(writer, type, count, writer->payload);
}

static void add_table_blocks(Writer *writer, TableId table) {
    Tables *tables = writer->tables;
    bool is_pages = table == TABLE_PAGES;
    uint32_t *stored = &writer->stored_rows[table];
    uint32_t first_new = is_pages ? 0 : *stored, length = tables_count(tables, table);

    GArray *changed = tables->changed[table];
    g_autofree uint32_t *ids = g_new(uint32_t, changed->len + length - first_new + 1);
    uint32_t count = 0;
    for (uint32_t i = 0; i < changed->len; i++)
        if (g_array_index(changed, uint32_t, i) < first_new)
            ids[count++] = g_array_index(changed, uint32_t, i);
    for (uint32_t id = first_new; id < length; id++)
        ids[count++] = id;

    for (uint32_t done = 0; done < count; done += BATCH_CAPACITY) {
        uint32_t rows = MIN(count - done, BATCH_CAPACITY);
        uint64_t weight = 0;
        table_block_append(writer->coder, writer->payload, tables, table, ids + done, rows,
                           is_pages ? *stored : 0, &weight);
        end_weighty_block(writer, BLOCK_FIRST_TABLE + table, rows, weight);
    }
    *stored += length - first_new;
    g_array_set_size(changed, 0);
    if (is_pages)
        g_array_set_size(tables->rows[table], 0);
}

bool writer_write(Writer *writer, const Batch *batch, GError **error) {
    while (writer->stored_strings < writer->tables->strings->len) {
        uint64_t weight = 0;
        uint32_t count =
            strings_block_append(writer->payload, writer->tables, writer->stored_strings, &weight);
        end_weighty_block(writer, BLOCK_STRINGS, count, weight);
        writer->stored_strings += count;
    }
    for (TableId table = 0; table < TABLE_COUNT; table++)
        add_table_blocks(writer, table);
    if (batch && batch->count) {
        record_block_append(writer->coder, writer->payload, writer->tables, batch,
                            &writer->latest_time);
        end_block(writer, BLOCK_RECORDS, batch->count, writer->payload);
    }
    return write_out(writer, error);
}

bool writer_finish(Writer *writer, GError **error) {
    if (!writer_write(writer, NULL, error))
        return false;
    end_block(writer, BLOCK_END, 0, writer->payload);
    if (!write_out(writer, error))
        return false;
    int fd = writer->fd;
    writer->fd = -1;
    flock(fd, LOCK_UN); // a forked child may still share the descriptor
    return !close(fd) || cannot_write(writer, error);
}

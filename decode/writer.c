#include "decode/writer.h"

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
    char *name;      // as the user gave it
    char *path;      // absolute
    char *temporary; // the file's name until it is published
    int fd;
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
    if (writer->is_device) {
        writer->fd = open(writer->path, O_WRONLY | O_CLOEXEC | O_NOFOLLOW | O_NOCTTY);
    } else {
        writer->temporary = g_strconcat(writer->path, ".XXXXXX", NULL);
        writer->fd = mkostemp(writer->temporary, O_CLOEXEC);
    }
    if (writer->fd < 0) {
        cannot_write(writer, error);
        g_clear_pointer(&writer->temporary, g_free);
        return false;
    }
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

static bool check_destination(Writer *writer, GError **error) {
    struct stat status;
    if (lstat(writer->path, &status))
        return errno == ENOENT || cannot_write(writer, error);
    writer->is_device = S_ISCHR(status.st_mode);
    if (S_ISLNK(status.st_mode))
        return fail(error, "%s is a symbolic link; name the file itself", writer->name);
    if (!S_ISREG(status.st_mode))
        return writer->is_device || fail(error, "%s is not a file", writer->name);
    return !trace_is_live(writer->path) ||
           fail(error, "%s is being recorded to; stop that recording, or name another file with -o",
                writer->name);
}

Writer *writer_create(const char *path, Tables *tables, GError **error) {
    g_autoptr(Writer) writer = g_new0(Writer, 1);
    g_autofree char *folder = g_get_current_dir();
    writer->name = g_strdup(path);
    writer->path = g_path_is_absolute(path) ? g_strdup(path) : g_build_filename(folder, path, NULL);
    writer->fd = writer->replaced_fd = -1;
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
    if (writer->temporary)
        unlink(writer->temporary);
    close_if_open(&writer->fd);
    close_if_open(&writer->replaced_fd);
    coder_free(writer->coder);
    g_byte_array_unref(writer->payload);
    g_byte_array_unref(writer->unwritten);
    g_free(writer->temporary);
    g_free(writer->path);
    g_free(writer->name);
    g_free(writer);
}

const char *writer_path(const Writer *writer) {
    return writer->path;
}

bool writer_publish(Writer *writer, GError **error) {
    if (!writer->temporary)
        return true;
    g_autofree char *old = g_strconcat(writer->path, ".old", NULL);
    if (!writer->was_published && rename(writer->path, old) && errno != ENOENT)
        return fail_errno(error, "cannot keep the earlier %s as %s.old", writer->name,
                          writer->name);
    if (rename(writer->temporary, writer->path))
        return cannot_write(writer, error);
    writer->was_published = true;
    g_clear_pointer(&writer->temporary, g_free);
    close_if_open(&writer->replaced_fd);
    return true;
}

bool writer_restart(Writer *writer, GError **error) {
    g_assert(!writer->temporary);
    close_if_open(&writer->replaced_fd);
    writer->replaced_fd = writer->fd;
    g_array_set_size(writer->tables->rows[TABLE_PAGES], 0);
    return begin_file(writer, error);
}

// Pages may be many, so the table holds only those not stored yet.
uint32_t writer_add_page(Writer *writer, const Page *page) {
    return writer->stored_rows[TABLE_PAGES] + tables_add(writer->tables, TABLE_PAGES, page);
}

static void end_block(Writer *writer, uint32_t type, uint32_t count) {
    BlockHeader header = block_header(type, count, writer->payload);
    g_byte_array_append(writer->unwritten, (const uint8_t *)&header, sizeof header);
    g_byte_array_append(writer->unwritten, writer->payload->data, writer->payload->len);
    g_byte_array_set_size(writer->payload, 0);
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
        table_block_append(writer->coder, writer->payload, tables, table, ids + done, rows,
                           is_pages ? *stored : 0);
        end_block(writer, BLOCK_FIRST_TABLE + table, rows);
    }
    *stored += length - first_new;
    g_array_set_size(changed, 0);
    if (is_pages)
        g_array_set_size(tables->rows[table], 0);
}

bool writer_write(Writer *writer, const Batch *batch, GError **error) {
    while (writer->stored_strings < writer->tables->strings->len) {
        uint32_t count =
            strings_block_append(writer->payload, writer->tables, writer->stored_strings);
        end_block(writer, BLOCK_STRINGS, count);
        writer->stored_strings += count;
    }
    for (TableId table = 0; table < TABLE_COUNT; table++)
        add_table_blocks(writer, table);
    if (batch && batch->count) {
        record_block_append(writer->coder, writer->payload, writer->tables, batch,
                            &writer->latest_time);
        end_block(writer, BLOCK_RECORDS, batch->count);
    }
    return write_out(writer, error);
}

bool writer_finish(Writer *writer, GError **error) {
    if (!writer_write(writer, NULL, error))
        return false;
    end_block(writer, BLOCK_END, 0);
    if (!write_out(writer, error))
        return false;
    int fd = writer->fd;
    writer->fd = -1;
    flock(fd, LOCK_UN); // a forked child may still share the descriptor
    return !close(fd) || cannot_write(writer, error);
}

#include "src/base/output.h"

#include "src/base/escape.h"

#include <errno.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { USUAL_WIDTH = 80, LONGEST_PROSE_LINE = 100 };

unsigned stream_width(FILE *stream) {
    struct winsize size;
    if (ioctl(fileno(stream), TIOCGWINSZ, &size))
        return 0;
    return size.ws_col ? size.ws_col : USUAL_WIDTH;
}

Output *output_new(FILE *stream, Format format) {
    Output *output = g_new(Output, 1);
    *output = (Output){
        .format = format,
        .width = stream ? stream_width(stream) : 0,
        .warnings = g_ptr_array_new_with_free_func(g_free),
        .buffer = g_string_new(format == FORMAT_JSON ? "{\n" : ""),
        .stream = stream,
        .notes = g_string_new(NULL),
    };
    return output;
}

void output_free(Output *output) {
    if (!output)
        return;
    g_ptr_array_unref(output->warnings);
    g_string_free(output->buffer, true);
    g_string_free(output->notes, true);
    g_free(output);
}

void output_gap(Output *output) {
    output->wants_gap = output->started;
}

void output_begin_text(Output *output) {
    if (output->wants_gap)
        g_string_append_c(output->buffer, '\n');
    output->started = true;
    output->wants_gap = false;
}

void output_verbatim(Output *output, const char *line) {
    if (output->format != FORMAT_TEXT)
        return;
    if (output->buffer->len >= OUTPUT_FLUSH_AT)
        output_flush(output);
    output_begin_text(output);
    escape_for_terminal(output->buffer, line);
    g_string_append_c(output->buffer, '\n');
}

// Breaks the last line of `text`, which begins at `start`, at spaces.
static void wrap(GString *text, size_t start, unsigned width) {
    size_t last_space = 0;
    for (size_t at = start; at < text->len; at++) {
        if (text->str[at] != ' ' && text->str[at] != '\n')
            continue;
        if (last_space && terminal_width(text->str + start, at - start) > width) {
            text->str[last_space] = '\n';
            start = last_space + 1;
        }
        last_space = at;
    }
}

static void write_prose(Output *output, const char *text) {
    if (output->format == FORMAT_JSON) {
        g_string_append(output->notes, output->notes->len ? ",\n  " : "\n  ");
        escape_for_json(output->notes, text);
    } else if (output->format == FORMAT_TEXT) {
        output_begin_text(output);
        size_t start = output->buffer->len;
        escape_for_terminal(output->buffer, text);
        g_string_append_c(output->buffer, '\n');
        if (output->width)
            wrap(output->buffer, start, MIN(output->width, LONGEST_PROSE_LINE));
    }
}

void output_line(Output *output, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    write_prose(output, text);
}

void output_warn(Output *output, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    write_prose(output, text);
    if (output->format == FORMAT_CSV)
        g_ptr_array_add(output->warnings, g_steal_pointer(&text));
}

void output_flush(Output *output) {
    GString *buffer = output->buffer;
    if (!output->stream)
        return;
    if (!output->failure && (fwrite(buffer->str, 1, buffer->len, output->stream) < buffer->len ||
                             fflush(output->stream)))
        output->failure = errno;
    g_string_truncate(buffer, 0);
}

bool output_finish(Output *output, GError **error) {
    if (output->format == FORMAT_JSON)
        g_string_append_printf(output->buffer, "\"notes\": [%s]\n}\n", output->notes->str);
    output_flush(output);
    output->buffer->str[output->buffer->len] = '\0';
    errno = output->failure;
    return !output->failure || fail_errno(error, "cannot write the output");
}

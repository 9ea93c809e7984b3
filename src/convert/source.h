// The bytes or lines of a file to import, which may be standard input and may be zstd.
#pragma once

#include "decode/error.h"

#include <stdint.h>

#ifndef SOURCE_BITS // the fuzzer's buffer is small, so that its inputs reach the end
#define SOURCE_BITS 20
#endif
// The most that is buffered, and so the longest line. SOURCE_SLACK more bytes may be read past it.
enum { SOURCE_CAPACITY = 1 << SOURCE_BITS, SOURCE_SLACK = 8 };

typedef struct Feed Feed;

// A parser may consume the buffered bytes itself, if it advances `at` and `line`.
typedef struct {
    const char *name; // for messages
    char *at, *end;   // what is buffered and not yet consumed; *end is NUL
    uint64_t line;    // the number of the last line consumed
    char newline;
    GError *error; // why reading stopped early
    Feed *feed;
} Source;

// "-" is standard input. Text loses its byte order mark.
Source *source_open(const char *path, bool is_text, GError **error);
// A source that ends with a copy of what is buffered now, for looking ahead.
Source *source_preview(const Source *source);
void source_free(Source *source);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Source, source_free)

// Buffers more, keeping what is not consumed. False at the end, or with `error` set.
bool source_fill(Source *source);
// The next line without its ending, valid until the next call; NULL at the end or on an error.
char *source_raw_line(Source *source);
// The same without surrounding space, and skipping blank lines and # comments.
char *source_line(Source *source);

// Sets "NAME, line N: 'TEXT' PROBLEM" and returns false. `text` may be NULL.
bool source_fail(const Source *source, GError **error, const char *text, const char *problem, ...)
    G_GNUC_PRINTF(4, 5);

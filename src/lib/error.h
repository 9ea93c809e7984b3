// What ptrac_error() says, for each thread.
#pragma once

enum { MAX_ERROR = 512 };

// Returns -1, so that a failing path is one statement. The format may use %m.
int refuse(const char *format, ...) __attribute__((format(printf, 1, 2)));

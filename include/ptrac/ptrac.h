/* libptrac: trace a piece of your own program. Build with `pkg-config --cflags --libs ptrac`.
 *
 * The recording is made by a separate `ptrace` process. The library links libc alone, starts no
 * thread, takes no signal or timer, and has no child that wait() or SIGCHLD would show.
 *
 * Any thread may call these functions, but no signal handler. Those that return an int give -1
 * when they fail, and ptrac_error() then says why. None of them changes errno. */
#ifndef PTRAC_PTRAC_H
#define PTRAC_PTRAC_H

#include "meter.h"

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Records this process, with its threads and the children that it starts from now on, until
 * ptrac_off() or its end. A process has one such recording at a time.
 *
 * `trace` is the file to write, or NULL for ptrace.data. `options` is NULL, or a list that ends
 * with NULL of the words that `ptrace on` takes, such as {"--level", "touches", NULL}.
 * The recorder is $PTRAC_RECORDER, else `ptrace` from $PATH, else the installed one. */
int ptrac_on(const char *trace, const char *const *options);

/* Returns 0 once the trace is complete on disk. The recording is over even if this fails. */
int ptrac_off(void);

/* These two speak to every recording of this process: its own, and any made by the same user's
 * `ptrace run` or `ptrace on`. They return the number of those, which is 0 if there is none.
 * A name has 1 to 1024 bytes. */

/* Names this moment, for --since and --until. */
int ptrac_mark(const char *name);

/* From now on, records of these bytes show `name` as their region. NULL takes names away. */
int ptrac_name_region(const void *start, size_t size, const char *name);

/* The reason for this thread's latest failure. */
const char *ptrac_error(void);

#ifdef __cplusplus
}
#endif

#endif

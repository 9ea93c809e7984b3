// Command lines, which no kernel event carries. Many processes live for a millisecond, so each
// exec wakes the intake to read /proc at once. The line is not there yet at the exec itself,
// but it is by the time that the program maps its first library.
#include "src/record/proc.h"
#include "src/record/source/perf_rings.h"

#include <string.h>

enum { RING_SIZE = 8 << 10 };

// The state maps each pid whose command line is wanted to the name that it had at its exec.
static void read_record(void *wanted, const struct perf_event_header *record, Event stamp,
                        Queue *queue) {
    void *pid = GUINT_TO_POINTER(stamp.pid);
    if (record->type == PERF_RECORD_COMM && record->misc & PERF_RECORD_MISC_COMM_EXEC)
        g_hash_table_insert(wanted, pid, g_strdup(((const NameRecord *)record)->name));
    const char *name_then = g_hash_table_lookup(wanted, pid);
    if (!name_then || record->type == PERF_RECORD_COMM)
        return;
    g_autofree char *command = proc_command((pid_t)stamp.pid);
    g_autofree char *name_now = command ? proc_name((pid_t)stamp.pid) : NULL;
    stamp.type = SAW_COMMAND;
    if (command && !strcmp(name_now, name_then))
        queue_add_text(queue, stamp, command);
    if (command || record->type == PERF_RECORD_EXIT)
        g_hash_table_remove(wanted, pid);
}

static bool open_commands(Source *source, const Target *target, GError **error) {
    source->state = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    PerfEvent execs = {{.type = PERF_TYPE_SOFTWARE,
                        .config = PERF_COUNT_SW_DUMMY,
                        .mmap = true,
                        .comm = true,
                        .comm_exec = true}};
    PerfReader reader = {NULL, read_record, source->state, RING_SIZE, .is_urgent = true};
    return (source->rings = perf_rings_open(target, &execs, 1, &reader, error));
}

static void close_commands(Source *source) {
    g_hash_table_unref(source->state);
}

const SourceType command_source = {
    .name = "commands", .open = open_commands, .close = close_commands};

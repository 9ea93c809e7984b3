// What /proc says of a process. Everything here fails quietly once the process is gone.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

typedef struct {
    uint64_t start, end, offset;
    uint64_t device, inode;
    uint32_t traits; // MAPPING_*
    char *path;      // "" if anonymous
} ProcMapping;

// One line of /proc/PID/maps, without its newline. The caller frees the path.
ProcMapping proc_parse_mapping(char *at);
// ProcMappings in rising order, which own their paths; NULL if they cannot be read.
GArray *proc_mappings(pid_t pid);
// The pid_t of each thread, and of each thread's children.
GArray *proc_threads(pid_t pid);
GArray *proc_children(pid_t pid);

// The whole of /proc/PID/NAME, or NULL. `length` may be NULL.
char *proc_read(pid_t pid, const char *name, size_t *length);
// The number after "FIELD:" in /proc/PID/status, or -1.
int64_t proc_status_number(pid_t pid, const char *field);
// The field of /proc/PID/stat that proc(5) gives this number, from 4 on; or 0.
uint64_t proc_stat_number(pid_t pid, int field);
// When it began, in clock ticks since boot; or 0.
uint64_t proc_start_ticks(pid_t pid);
char *proc_name(pid_t pid);
// Quoted for a shell, or NULL.
char *proc_command(pid_t pid);
// Whether the process runs the same executable as we do.
bool proc_is_ptrace(pid_t pid);

// The first address from `start` on that may have a page, given the process's pagemap; `end` if
// none has. Before Linux 6.7 any may.
uint64_t pagemap_next_present(int pagemap, uint64_t start, uint64_t end);

// False where unknown.
bool pagemap_is_huge(int pagemap, uint64_t page_start);

// Joins words so that a shell would split them the same way, quoting only where it must.
char *quote_words(char *const *words);

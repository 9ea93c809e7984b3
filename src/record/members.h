// Who is in a cgroup, or in the whole system, at this moment.
#pragma once

#include <glib.h>

// The pid_t of each process in the cgroup of that folder and those below it or, with -1, of all
// processes. Kernel threads and ptrace's own commands are left out.
GArray *members_of(int cgroup);

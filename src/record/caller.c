#include "src/record/caller.h"

#include "src/record/proc.h"

#include <string.h>
#include <unistd.h>

static const char *const wrappers[] = {"sudo",    "sudo-rs", "doas",     "su",     "runuser",
                                       "pkexec",  "timeout", "time",     "strace", "ltrace",
                                       "xargs",   "flock",   "setsid",   "script", "unshare",
                                       "nsenter", "perf",    "faketime", NULL};
static const char *const shells[] = {"sh", "dash", "bash", "zsh", "ksh", "ash", "fish", NULL};
// What starts sessions for others, and is nobody's script.
static const char *const supervisors[] = {"systemd", "init",  "sshd",         "sshd-session",
                                          "cron",    "login", "tmux: server", NULL};

// As in `sh -c 'ptrace on'`, which is how system() and make run it.
static bool runs_only_us(pid_t shell) {
    size_t length;
    g_autofree char *words = proc_read(shell, "cmdline", &length);
    for (const char *word = words; words && word < words + length; word += strlen(word) + 1) {
        const char *script = word + strlen(word) + 1;
        if (!strcmp(word, "-c") && script < words + length)
            return strstr(script, "ptrace") && !strpbrk(script, ";|\n") && !strstr(script, "&&");
    }
    return false;
}

// An orphan passes to a process that has nothing to do with it, in another session as a rule.
static pid_t own_parent_of(pid_t pid) {
    pid_t parent = (pid_t)proc_status_number(pid, "PPid");
    return parent > 0 && (getsid(pid) == pid || getsid(pid) == getsid(parent)) ? parent : 0;
}

pid_t find_caller(GError **error) {
    for (pid_t pid = own_parent_of(getpid()); pid; pid = own_parent_of(pid)) {
        g_autofree char *name = proc_name(pid);
        bool is_shell = g_strv_contains(shells, name);
        if (g_strv_contains(supervisors, name) || (pid == 1 && !is_shell))
            break;
        if (!g_strv_contains(wrappers, name) && !(is_shell && runs_only_us(pid)))
            return pid;
    }
    fail(error, "no shell called 'ptrace on', so there would be nothing to trace; name a process "
                "with -p PID, or use 'ptrace run -- COMMAND'");
    return 0;
}

#include "src/meter/shell.h"

#include "src/meter/usage.h"
#include "src/shared/clock.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

__asm__(".pushsection .rodata\n"
        "bash_hook: .incbin \"src/meter/hook.bash\"\n.byte 0\n"
        "zsh_hook: .incbin \"src/meter/hook.zsh\"\n.byte 0\n"
        ".popsection");
extern const char bash_hook[], zsh_hook[];

char *shell_hook(Shell shell) {
    if (shell == SHELL_OFF)
        return g_strdup("ptrace_meter_off\n");
    g_autofree char *program = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *quoted = g_shell_quote(program ? program : "ptrace");
    return g_strconcat("_ptrace_program=", quoted, "\n", shell == SHELL_BASH ? bash_hook : zsh_hook,
                       NULL);
}

static uint64_t number_after(const char *text, const char *label) {
    const char *found = strstr(text, label);
    return found ? strtoull(found + strlen(label), NULL, 10) : 0;
}

// The fields are numbered as in proc(5). Each that we want is the shell's own, then its children's.
static bool parse_reading(const char *text, uint64_t used[USED_COUNT]) {
    enum { STATE = 3, MINFLT = 10, MAJFLT = 12, UTIME = 14, STIME, CUTIME, CSTIME, FIELDS };
    const char *name_end = strrchr(text, ')');
    g_auto(GStrv) words = g_strsplit(name_end ? name_end + 1 : "", " ", FIELDS);
    if (g_strv_length(words) < FIELDS)
        return false;
    uint64_t field[FIELDS] = {0};
    for (int i = STATE; i < FIELDS; i++)
        field[i] = strtoull(words[i - STATE + 1], NULL, 10);
    // The shell writes the decimal point of its locale.
    g_autofree char *seconds = g_strdelimit(g_strndup(text, strcspn(text, " ")), ",", '.');
    uint64_t tick = SECOND / sysconf(_SC_CLK_TCK);
    used[USED_ELAPSED] = (uint64_t)(CLAMP(g_ascii_strtod(seconds, NULL), 0, 1e10) * 1e6) * 1000;
    used[USED_USER] = (field[UTIME] + field[CUTIME]) * tick;
    used[USED_SYSTEM] = (field[STIME] + field[CSTIME]) * tick;
    used[USED_MINOR_FAULTS] = field[MINFLT] + field[MINFLT + 1];
    used[USED_MAJOR_FAULTS] = field[MAJFLT] + field[MAJFLT + 1];
    used[USED_DISK_READ] = number_after(name_end, "\nread_bytes:");
    used[USED_DISK_WRITTEN] = number_after(name_end, "\nwrite_bytes:");
    return true;
}

char *shell_line(const char *before, const char *after, GError **error) {
    uint64_t start[USED_COUNT] = {0}, end[USED_COUNT] = {0};
    if (!parse_reading(before, start) || !parse_reading(after, end)) {
        fail(error, "these are not two readings from the hook of 'ptrace meter --shell'");
        return NULL;
    }
    Pretty used[USED_COUNT];
    for (Used i = 0; i < USED_COUNT; i++)
        used[i] = pretty_amount(end[i] - MIN(start[i], end[i]), used_kinds[i].unit);
    return g_strdup_printf(
        "%s elapsed, %s user, %s system; %s minor and %s major faults; %s read, %s written",
        used[USED_ELAPSED].text, used[USED_USER].text, used[USED_SYSTEM].text,
        used[USED_MINOR_FAULTS].text, used[USED_MAJOR_FAULTS].text, used[USED_DISK_READ].text,
        used[USED_DISK_WRITTEN].text);
}

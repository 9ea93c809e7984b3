#include "src/cli/viewer.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SHELL_CANNOT_RUN = 126, SHELL_NOT_FOUND = 127 };

// Both variables hold shell commands by convention, as in PAGER="less -N".
FILE *pager_open(GError **error) {
    if (!isatty(STDOUT_FILENO))
        return stdout;
    g_autofree char *less = g_find_program_in_path("less");
    const char *chosen = getenv("PAGER"), *command = chosen ? chosen : less ? "less" : "";
    if (!*command)
        return stdout;
    // Quit if one screen is enough, leave the text on it, and do not fold long lines.
    setenv("LESS", "FXS", false);
    FILE *pager = popen(command, "we");
    if (!pager) {
        fail_errno(error, "cannot start the pager");
        return NULL;
    }
    // Control-C is for the pager, which must not lose the terminal to the shell.
    signal(SIGINT, SIG_IGN);
    return pager;
}

bool pager_close(FILE *pager, GError **error) {
    int status = pager == stdout ? 0 : WEXITSTATUS(pclose(pager));
    return (status != SHELL_CANNOT_RUN && status != SHELL_NOT_FOUND) ||
           fail(error, "cannot run the pager; set PAGER to another, or to nothing");
}

const char *editor_find(GError **error) {
    const char *visual = getenv("VISUAL"), *editor = visual && *visual ? visual : getenv("EDITOR");
    if (editor && *editor)
        return editor;
    fail(error, "--editor needs an editor's name in VISUAL or EDITOR");
    return NULL;
}

bool editor_run(const char *editor, const char *path, GError **error) {
    // An absolute path cannot be taken for an option.
    g_autofree char *absolute = g_canonicalize_filename(path, NULL);
    g_autofree char *quoted = g_shell_quote(absolute);
    g_autofree char *command = g_strjoin(" ", editor, quoted, NULL);
    signal(SIGPIPE, SIG_DFL);
    return system(command) == 0 || fail(error, "the editor '%s' failed", editor);
}

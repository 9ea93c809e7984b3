#include "src/cli/background.h"

#include <signal.h>
#include <sys/pidfd.h>
#include <unistd.h>

// A stopped recorder could never answer. The lock is read again to be sure whose pid that is.
static void wake(pid_t recorder) {
    int handle = pidfd_open(recorder, 0);
    g_auto(Background) now = {0};
    if (handle >= 0 && background_read(&now, NULL) && now.is_alive && now.pid == recorder)
        pidfd_send_signal(handle, SIGCONT, NULL, 0);
    if (handle >= 0)
        close(handle);
}

bool ask_background(Background *background, Question question, Message *answer, GError **error) {
    g_autoptr(GError) silence = NULL;
    if (!background_read(background, error))
        return false;
    if (background->is_alive) {
        if (question == ASK_OFF)
            wake(background->pid);
        if (session_ask(background->pid, question, answer, &silence))
            return true;
        background_clear(background);
        if (!background_read(background, error))
            return false;
    }
    if (background->is_alive)
        return fail(error, "%s", silence->message);
    if (!background->exists)
        return fail(error, "tracing is not on; start it with 'ptrace on'");
    answer->head.code = background->last_words ? background->result : ANSWER_FAILED;
    if (background->last_words)
        g_strlcpy(answer->text, background->last_words, sizeof answer->text);
    else
        g_snprintf(answer->text, sizeof answer->text,
                   "the recorder was killed; %s holds what it had recorded until then",
                   background->path);
    return true;
}

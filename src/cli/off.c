#include "src/cli/background.h"
#include "src/cli/command.h"

#include <unistd.h>

static void forget_recording(void) {
    int claim = background_claim(NULL);
    if (claim < 0)
        return;
    background_write(claim, NULL, 0, NULL);
    close(claim);
}

static int run(G_GNUC_UNUSED const Invocation *invocation, GError **error) {
    g_auto(Background) background = {0};
    Message answer;
    if (!ask_background(&background, ASK_OFF, &answer, error))
        return STATUS_FAILED;
    if (!background.is_alive)
        forget_recording();
    say("%s", answer.text);
    return answer.head.code == ANSWER_DONE ? STATUS_OK : STATUS_FAILED;
}

static const Command off_command = {
    .name = "off",
    .group = GROUP_RECORD,
    .summary = "End the recording that 'ptrace on' began",
    .run = run,
};
REGISTER(commands, off_command);

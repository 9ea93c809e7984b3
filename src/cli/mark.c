#include "src/cli/command.h"
#include "src/shared/channel.h"

#include <string.h>

static int run(const Invocation *invocation, GError **error) {
    const char *name = invocation->arguments[0];
    if (invocation->argument_count != 1 || !*name || strlen(name) > MAX_NAME) {
        fail(error, "mark needs one name, of at most %d bytes, as in 'ptrace mark loaded'",
             MAX_NAME);
        return STATUS_USAGE;
    }
    if (!channel_ask_all((Head){ASK_MARK}, name, 0))
        fail(error, "tracing is not on, so there is nothing to mark");
    return STATUS_OK;
}

static const Command mark_command = {
    .name = "mark",
    .group = GROUP_RECORD,
    .usage = "NAME",
    .summary = "Name this moment of the recording, for --since and --until",
    .details = "Works after 'ptrace on', and inside a command under 'ptrace run'.",
    .run = run,
};
REGISTER(commands, mark_command);

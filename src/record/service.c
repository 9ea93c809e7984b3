#include "src/record/service.h"

#include "src/base/number.h"
#include "src/record/session.h"

#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

char *recording_summary(const Recorder *recorder) {
    const Tables *tables = recorder_tables(recorder);
    const Info *info = tables_info(tables);
    uint64_t count = recorder_count(recorder);
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%s record%s in %s at level %s (%s)", pretty_count(count).text,
                    plural(count), pretty_duration(info->elapsed).text, level_names[info->level],
                    tables_string(tables, info->sources));
    if (info->overwritten)
        g_string_append_printf(text, "; %s overwritten", pretty_count(info->overwritten).text);
    if (info->lost)
        g_string_append_printf(text, "; incomplete: %s lost", pretty_count(info->lost).text);
    if (info->stacks_dropped)
        g_string_append_printf(text, "; %s without a caller",
                               pretty_count(info->stacks_dropped).text);
    return g_string_free(text, false);
}

static bool records_to(const Recorder *recorder, const char *path) {
    g_autofree char *own = realpath(recorder_path(recorder), NULL);
    return !g_strcmp0(own, path);
}

// For the questions that concern the asker itself.
static bool obey(Recorder *recorder, const Message *question, pid_t asker) {
    const uint64_t *values = question->head.values;
    switch (question->head.code) {
    case ASK_MARK:
    case ASK_OWN_MARK:
        recorder_mark(recorder, question->text);
        return true;
    case ASK_LABEL:
        recorder_label(recorder, asker, values[0], values[1], question->text);
        return true;
    case ASK_PAUSE:
        recorder_pause(recorder, asker, values[0]);
        return true;
    default:
        return false;
    }
}

// Returns whether the connection may bring another question.
static bool answer(Service *service, int connection) {
    Recorder *recorder = service->recorder;
    Message question;
    if (!session_hear(connection, &question))
        return false;
    uint64_t code = question.head.code;
    pid_t asker = session_peer(connection);
    bool is_owner = service->owner && service->owner->pid == asker;
    if (code == ASK_OFF && (is_owner || service->claim)) {
        service->off = dup(connection); // answered when the trace is complete
        return true;
    }
    if (code == ASK_STATUS || (code == ASK_FLUSH && records_to(recorder, question.text))) {
        recorder_flush(recorder);
        g_autofree char *summary = recording_summary(recorder);
        return channel_send(connection, (Head){ANSWER_DONE}, summary);
    }
    bool is_done =
        strlen(question.text) <= MAX_NAME &&
        (is_owner || (code == ASK_MARK && service->claim) || recorder_follows(recorder, asker)) &&
        obey(recorder, &question, asker);
    return channel_send(connection, (Head){is_done ? ANSWER_DONE : ANSWER_NOT_MINE}, "");
}

static void answer_visitor(Service *service) {
    int connection = session_accept(service->listener);
    if (connection < 0)
        return;
    answer(service, connection);
    close(connection);
}

Served service_run(Service *service, int signals, GError **error) {
    enum { SIGNALS, VISITOR, OWNER_ASKS, OWNER_ENDED, EVENTS };
    Recorder *recorder = service->recorder;
    Owner *owner = service->owner ? service->owner : &(Owner){0, -1, -1};
    for (;;) {
        struct pollfd ready[] = {[SIGNALS] = {signals, POLLIN},
                                 [VISITOR] = {service->listener, POLLIN},
                                 [OWNER_ASKS] = {owner->connection, POLLIN},
                                 [OWNER_ENDED] = {owner->pidfd, POLLIN},
                                 [EVENTS] = {recorder_fd(recorder), POLLIN}};
        int count = poll(ready, G_N_ELEMENTS(ready), recorder_timeout(recorder));
        if (ready[SIGNALS].revents)
            return SERVED_SIGNAL;
        if (ready[VISITOR].revents)
            answer_visitor(service);
        if (ready[OWNER_ASKS].revents && !answer(service, owner->connection)) {
            close(owner->connection);
            owner->connection = -1;
        }
        if (service->off >= 0)
            return SERVED_OFF;
        if (!recorder_step(recorder, error))
            return SERVED_FAILURE;
        if (service->after_step)
            service->after_step(recorder);
        if (ready[OWNER_ENDED].revents ||
            (!count && service->claim && recorder_is_deserted(recorder)) ||
            (service->claim && background_is_lost(*service->claim)))
            return SERVED_DESERTED;
    }
}

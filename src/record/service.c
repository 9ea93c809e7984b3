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

static void answer(Service *service) {
    Recorder *recorder = service->recorder;
    Message question;
    pid_t asker;
    int connection = session_accept(service->listener, &question, &asker);
    if (connection < 0)
        return;
    if (question.code == ASK_OFF && service->is_background) {
        service->off = connection;
    } else if (question.code == ASK_MARK &&
               (service->is_background || recorder_follows(recorder, asker))) {
        recorder_mark(recorder, question.text);
        session_answer(connection, ANSWER_DONE, "");
    } else if (question.code == ASK_STATUS ||
               (question.code == ASK_FLUSH && records_to(recorder, question.text))) {
        recorder_flush(recorder);
        g_autofree char *summary = recording_summary(recorder);
        session_answer(connection, ANSWER_DONE, summary);
    } else {
        session_answer(connection, ANSWER_NOT_MINE, "");
    }
}

Served service_run(Service *service, int signals, GError **error) {
    Recorder *recorder = service->recorder;
    for (;;) {
        struct pollfd ready[] = {
            {signals, POLLIN}, {service->listener, POLLIN}, {recorder_fd(recorder), POLLIN}};
        int count = poll(ready, G_N_ELEMENTS(ready), recorder_timeout(recorder));
        if (ready[0].revents)
            return SERVED_SIGNAL;
        if (ready[1].revents)
            answer(service);
        if (service->off >= 0)
            return SERVED_OFF;
        if (!recorder_step(recorder, error))
            return SERVED_FAILURE;
        if (!count && service->is_background && recorder_is_deserted(recorder))
            return SERVED_DESERTED;
    }
}

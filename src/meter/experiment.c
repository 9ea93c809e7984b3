#include "src/meter/experiment.h"

#include "src/base/table.h"
#include "src/record/proc.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

static bool explain_unknown(const char *name, GError **error) {
    g_autoptr(GString) names = g_string_new(NULL);
    for (size_t i = 0; ptrac_event_name_at(i); i++)
        g_string_append_printf(names, "%s%s,", i % 4 ? " " : "\n  ", ptrac_event_name_at(i));
    return fail(error,
                "unknown event '%.*s'. Choose from these, with :u or :k after one for user or "
                "kernel mode alone:%s or rHEX for the CPU's own code",
                (int)strcspn(name, ","), name, names->str);
}

bool experiment_add_events(Experiment *experiment, const char *list, GError **error) {
    g_auto(GStrv) names = g_strsplit(list, ",", -1);
    if (experiment->event_count + g_strv_length(names) > MAX_COUNTER_EVENTS)
        return fail(error, "at most %d events can be counted at once", MAX_COUNTER_EVENTS);
    CounterEvent events[MAX_COUNTER_EVENTS];
    const char *wrong;
    int count = ptrac_events_parse(list, events, &wrong);
    if (count < 0)
        return explain_unknown(wrong, error);
    for (int i = 0; i < count; i++)
        experiment->events[experiment->event_count++] = events[i];
    return true;
}

static void add_trial(Experiment *experiment, const Trial *trial, const CounterEvent *opened) {
    for (Used used = 0; used < USED_COUNT; used++)
        statistic_add(&experiment->used[used], trial->used[used]);
    for (int i = 0; i < experiment->event_count; i++) {
        EventTally *tally = &experiment->tallies[i];
        CounterReading reading = trial->events[i].reading;
        if (trial->events[i].result < 0)
            tally->refusal = ptrac_event_refusal(trial->events[i].result);
        else if (reading.running)
            statistic_add(&tally->statistic, ptrac_scaled_count(reading));
        tally->enabled += reading.enabled;
        tally->running += reading.running;
        tally->is_narrowed = !experiment->events[i].modes && opened[i].modes == MODE_USER;
    }
}

bool experiment_run(Experiment *experiment, char *const *argv, int *status, GError **error) {
    CounterEvent opened[MAX_COUNTER_EVENTS];
    memcpy(opened, experiment->events, sizeof opened);
    Trial trial = {0};
    *status = 0;
    for (uint64_t run = 0; run < experiment->repeat && !trial.was_cut_off; run++) {
        bool ran = trial_run(&trial, argv, opened, experiment->event_count, error);
        *status = *status ? *status : trial.status;
        if (!ran)
            return false;
        add_trial(experiment, &trial, opened);
    }
    return true;
}

static void cell_amount(Table *table, double amount, Unit unit) {
    if (!isfinite(amount))
        cell_none(table);
    else if (unit == UNIT_COUNT && amount < 100 && amount != floor(amount))
        cell_real(table, amount, 1);
    else
        (unit == UNIT_BYTES         ? cell_bytes
         : unit == UNIT_NANOSECONDS ? cell_duration
                                    : cell_count)(table, (uint64_t)(amount + 0.5));
}

// Programs get names without spaces.
static void cell_name(Table *table, const char *name) {
    g_autofree char *copy = g_strdup(name);
    cell_text(table,
              table_output(table)->format == FORMAT_TEXT ? copy : g_strdelimit(copy, " ", '_'));
}

static void write_row(Table *table, const char *name, Unit unit, const Statistic *statistic,
                      const char *note) {
    bool has_values = statistic->count;
    cell_name(table, name);
    cell_amount(table, has_values ? statistic->mean : NAN, unit);
    cell_amount(table, statistic->count > 1 ? statistic_deviation(statistic) : NAN, unit);
    cell_amount(table, has_values ? (double)statistic->least : NAN, unit);
    cell_amount(table, has_values ? (double)statistic->most : NAN, unit);
    cell_text(table, unit_names[unit]);
    cell_count(table, statistic->count);
    cell_text(table, note);
}

static Unit event_unit(const CounterEvent *event) {
    return ptrac_event_is_clock(event) ? UNIT_NANOSECONDS : UNIT_COUNT;
}

static char *event_note(const CounterEvent *event, const EventTally *tally) {
    if (tally->refusal)
        return g_strdup(tally->refusal);
    if (!tally->statistic.count)
        return g_strdup("not counted: it never had one of the CPU's counters");
    if (ptrac_event_is_clock(event))
        return g_strdup(event->modes % MODE_BOTH ? "a clock counts both modes" : "");
    GString *note = g_string_new(tally->is_narrowed ? "user mode only, without sudo" : "");
    if (tally->running < tally->enabled)
        g_string_append_printf(note, "%sscaled from %s of the time", note->len ? "; " : "",
                               pretty_share((double)tally->running / (double)tally->enabled).text);
    return g_string_free(note, false);
}

void experiment_write_results(const Experiment *experiment, char *const *argv, Output *output) {
    uint64_t runs = experiment->used[USED_ELAPSED].count;
    g_autofree char *command = quote_words(argv);
    output_line(output, "%s run%s of %s", pretty_count(runs).text, plural(runs), command);
    const TableColumn columns[] = {{"counter", "counter"},
                                   {"value", runs > 1 ? "mean" : "value"},
                                   {"deviation", runs > 1 ? "deviation" : NULL},
                                   {"minimum", runs > 1 ? "minimum" : NULL},
                                   {"maximum", runs > 1 ? "maximum" : NULL},
                                   {"unit"},
                                   {"runs"},
                                   {"note", ""},
                                   {0}};
    Table *table = table_begin(output, "counters", columns);
    for (Used used = 0; used < USED_COUNT; used++)
        write_row(table, used_kinds[used].name, used_kinds[used].unit, &experiment->used[used], "");
    for (int i = 0; i < experiment->event_count; i++) {
        const CounterEvent *event = &experiment->events[i];
        g_autofree char *note = event_note(event, &experiment->tallies[i]);
        write_row(table, event->name, event_unit(event), &experiment->tallies[i].statistic, note);
    }
    table_end(table);
}

static void write_config_row(Table *table, const char *name, Unit unit, unsigned modes,
                             const char *source, const char *state) {
    static const char *const mode_names[] = {"", "user", "kernel", "both"};
    cell_name(table, name);
    cell_text(table, unit_names[unit]);
    cell_text(table, mode_names[modes]);
    cell_text(table, source);
    cell_text(table, state);
}

void experiment_write_config(const Experiment *experiment, char *const *argv, Output *output) {
    static const TableColumn columns[] = {{"counter", "counter"}, {"unit", "unit"},
                                          {"mode", "mode"},       {"source", "source"},
                                          {"state", "state"},     {0}};
    g_autofree char *command = *argv ? quote_words(argv) : g_strdup("a command");
    output_line(output, "The experiment: %s run%s of %s, with its threads and children",
                pretty_count(experiment->repeat).text, plural(experiment->repeat), command);
    Table *table = table_begin(output, "config", columns);
    for (const UsedKind *kind = used_kinds; kind < used_kinds + USED_COUNT; kind++)
        write_config_row(table, kind->name, kind->unit, 0, kind->source, "ready");
    for (int i = 0; i < experiment->event_count; i++) {
        CounterEvent event = experiment->events[i];
        int fd = ptrac_event_open(&event, 0);
        g_autofree char *source =
            g_strdup_printf("perf event, type %u, config 0x%" PRIx64, event.type, event.config);
        write_config_row(table, event.name, event_unit(&event),
                         ptrac_event_is_clock(&event) ? MODE_BOTH : event.modes, source,
                         fd < 0 ? ptrac_event_refusal(fd) : "ready");
        if (fd >= 0)
            close(fd);
    }
    table_end(table);
}

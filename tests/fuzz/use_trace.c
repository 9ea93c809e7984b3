#include "tests/fuzz/fuzzer.h"

#include "src/convert/exporter.h"
#include "src/fix/advice.h"
#include "src/fix/prefetch/plan.h"
#include "src/fix/warnings.h"
#include "src/html/html.h"
#include "src/report/listing.h"
#include "src/simulate/simulation.h"

#include <stdlib.h>
#include <string.h>

// A few bytes can rightly hold thousands of equal records, which only slow the search.
enum { MOST_RECORDS = 3000 };

#define ONE_OF(array) (array)[random() % G_N_ELEMENTS(array)]

typedef struct {
    void *target;
    size_t size;
    Size value; // the largest of those types
} SavedOption;

// Gives one option a value, if its type is a common one.
static SavedOption set_an_option(const Option *options) {
    size_t count = 0, choices = 0;
    while (options && options[count].name)
        count++;
    if (!count)
        return (SavedOption){0};
    const Option *option = &options[random() % count];
    while (option->choices && option->choices[choices])
        choices++;
    OptionParser *parse = option->parse;
    SavedOption saved = {option->target};
    if (parse == option_flag)
        saved.size = sizeof(bool);
    else if (parse == option_choice || parse == option_choices)
        saved.size = sizeof(int);
    else if (parse == option_count || parse == option_text || parse == option_duration)
        saved.size = sizeof(uint64_t);
    else if (parse == option_size)
        saved.size = sizeof(Size);
    else
        return (SavedOption){0};
    memcpy(&saved.value, saved.target, saved.size);
    parse(option,
          choices                ? option->choices[random() % choices]
          : parse == option_text ? "*"
                                 : "3",
          NULL);
    return saved;
}

static void write_one_of(const Report *(*at)(size_t), Query *query, Output *output) {
    static const char *const keys[] = {
        "process,region", "function,space",          "page,flags",       "thread,event",
        "pid,tid,file",   "mapped_by,caller",        "section,variable", "instruction,pc",
        "address,offset", "mark,time_ns,duration_ns"};
    size_t count = 1;
    while (at(count))
        count++;
    const Report *report = at(random() % count);
    query->argument = report->takes_argument ? ONE_OF(keys) : NULL;
    SavedOption saved = set_an_option(random() % 2 ? report->kind.options : NULL);
    report_write(report, query, output, NULL);
    if (saved.size)
        memcpy(saved.target, &saved.value, saved.size);
}

static void report(Query *query, Output *output) {
    write_one_of(report_at, query, output);
}

static void simulate(Query *query, Output *output) {
    write_one_of(simulation_at, query, output);
}

static void print(Query *query, Output *output) {
    g_autoptr(Listing) listing = listing_begin(query, (ListingStyle){random() % 2}, output);
    listing_add(listing, NULL);
    listing_end(listing);
}

static void advise(Query *query, Output *output) {
    if (trace_supports(query->trace, NEEDS_PROCESSES, "advise", NULL))
        advice_write(query, output, NULL);
}

static void export(Query *query, Output *output) {
    size_t count = 1;
    while (exporter_at(count))
        count++;
    const Exporter *exporter = exporter_at(random() % count);
    FILE *nowhere = fopen("/dev/null", "w");
    exporter->write(query, exporter->is_binary ? nowhere : output->stream, NULL);
    fclose(nowhere);
}

static void draw(Query *query, Output *output) {
    html_write(query, output->stream, NULL);
}

static void plan_prefetch(Query *query, Output *output) {
    g_autoptr(PrefetchList) list = prefetch_list_new();
    g_autoptr(GPtrArray) remarks = heading_warnings(query->trace);
    if (!prefetch_plan_add(list, query, NULL))
        return;
    prefetch_plan_finish(list, DEFAULT_GAP);
    prefetch_list_write(list, remarks, output->stream);
}

// The C library's search is not instrumented, and so is quick.
static bool has_controls(const char *text, size_t size) {
    char controls[32] = {0x7f};
    for (char control = 1, *end = controls + 1; control < (char)' '; control++)
        if (control != '\n')
            *end++ = control;
    return strcspn(text, controls) < size;
}

void use_trace(const char *path, uint32_t seed) {
    static void (*const uses[])(Query *, Output *) = {
        report, report, report,   report,   report,   report,   report,
        report, report, simulate, simulate, simulate, simulate, print,
        advise, advise, export,   export,   draw,     use_diff, plan_prefetch};
    static char *anything[] = {(char *)"*a*", NULL};
    static const Filter filters[] = {
        {0},
        {0},
        {0},
        {0},
        {0},
        {0},
        {0},
        {0},
        {.last = 20},
        {.regions = anything, .no_flags = FLAG_MAJ},
        {.functions = anything, .since = "1ms"},
        {.within = anything, .events = 1 << EVENT_IN},
    };
    g_autoptr(Trace) trace = trace_open(path, NULL);
    if (!trace || trace->records + trace->unreadable > MOST_RECORDS)
        return;
    srandom(seed);
    Query query = {trace, &ONE_OF(filters), random() % 2 * 5};
    g_autofree char *text = NULL;
    size_t size;
    FILE *stream = open_memstream(&text, &size);
    g_autoptr(Output) output = output_new(stream, random() % 4 % 3);
    output->width = random() % 2 * 70;
    heading_write(output, trace, query.filter);
    ONE_OF(uses)(&query, output);
    output_finish(output, NULL);
    fclose(stream);
    g_assert(!has_controls(text, size));
}

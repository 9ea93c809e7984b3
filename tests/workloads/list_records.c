// Usage: list_records records|stacks|summary TRACE. Prints what libptrac-read gives.
#include <err.h>
#include <inttypes.h>
#include <ptrac/read.h>
#include <stdio.h>
#include <string.h>

static void print_flags(uint32_t flags) {
    static const struct {
        uint32_t flag;
        const char *name;
    } names[] = {{PTRAC_OUT, "OUT"},   {PTRAC_ASYN, "ASYN"},   {PTRAC_TRAN, "TRAN"},
                 {PTRAC_SCAV, "SCAV"}, {PTRAC_SWCH, "SWCH"},   {PTRAC_MAJ, "MAJ"},
                 {PTRAC_EXEC, "EXEC"}, {PTRAC_WRITE, "WRITE"}, {PTRAC_KERN, "KERN"},
                 {PTRAC_REF, "REF"},   {PTRAC_HUGE, "HUGE"}};
    for (size_t i = 0, shown = 0; i < sizeof names / sizeof *names; i++)
        if (flags & names[i].flag)
            printf("%s%s", shown++ ? " " : "", names[i].name);
}

static void print_record(const PtracRecord *record) {
    printf("%" PRIu64 "|%" PRIu64 "|%" PRIu64 "|%u|%u|%s|0x%" PRIx64 "|%s|%s|%" PRIu64 "|",
           record->serial, record->time_ns, record->duration_ns, record->pid, record->tid,
           record->event, record->address, record->region, record->space, record->offset);
    print_flags(record->flags);
    printf("|0x%" PRIx64 "|%s|%s\n", record->pc, record->function, record->caller);
}

static void print_stack(const PtracTrace *trace) {
    for (size_t depth = 0; ptrac_trace_frame(trace, depth); depth++)
        printf("%s;", ptrac_trace_frame(trace, depth));
    putchar('\n');
}

static void print_summary(const PtracTrace *trace) {
    const PtracSummary *summary = ptrac_trace_summary(trace);
    printf("%s|%" PRIu64 "|%" PRIu64 "|%" PRIu64 "\n%s\n", summary->level, summary->records,
           summary->lost, summary->overwritten, summary->state);
    for (size_t i = 0; ptrac_trace_mark(trace, i); i++)
        printf("mark %s\n", ptrac_trace_mark(trace, i)->text);
    for (size_t i = 0; ptrac_trace_note(trace, i); i++)
        printf("note %s\n", ptrac_trace_note(trace, i)->text);
}

int main(int count, char **words) {
    if (count != 3)
        errx(2, "see the top of list_records.c for the usage");
    PtracTrace *trace = ptrac_trace_open(words[2]);
    if (!trace)
        errx(1, "%s", ptrac_trace_error());
    const PtracRecord *record;
    ptrac_trace_next(trace, &record);
    ptrac_trace_rewind(trace);
    int result;
    while ((result = ptrac_trace_next(trace, &record)) > 0)
        if (!strcmp(words[1], "records"))
            print_record(record);
        else if (!strcmp(words[1], "stacks"))
            print_stack(trace);
    if (!strcmp(words[1], "summary"))
        print_summary(trace);
    if (result < 0 || ptrac_trace_next(trace, &record))
        warnx("%s", ptrac_trace_error());
    ptrac_trace_close(trace);
    return result < 0;
}

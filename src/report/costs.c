// Counts come from the records that pass the filters. Times lie between records: what has passed
// since a thread's previous entry, exit, sleep or waking belongs to the frame that it was in. Each
// record holds its whole stack, so this needs no matching of exits with entries, and works on a
// trace that begins or ends in mid-call.
#include "src/report/costs.h"

#include "decode/selection.h"

enum { TIMED = 1 << EVENT_ENTER | 1 << EVENT_EXIT | 1 << EVENT_SLEEP | 1 << EVENT_WAKE };

typedef struct {
    const Tables *tables;
    bool by_thread;
    GArray *rows; // by frame; or, by thread, as `ids` says
    IdMap ids;
    uint64_t first_time; // of the records that --last keeps
} Ledger;

static inline Cost *cost_of(Ledger *ledger, uint32_t task, uint32_t frame) {
    uint32_t row = frame;
    if (ledger->by_thread) {
        row = idmap_number(&ledger->ids, (uint64_t)task << 32 | frame);
        if (row == ledger->rows->len)
            g_array_append_vals(ledger->rows, &(FrameCost){task, frame}, 1);
    }
    return &g_array_index(ledger->rows, FrameCost, row).cost;
}

static void count_batch(Ledger *ledger, const Batch *batch) {
    for (uint32_t i = 0; i < batch->count; i++) {
        uint32_t flags = batch->flags[i];
        bool is_call = flags_event(flags) == EVENT_ENTER, is_fault = flags_is_reference(flags);
        if (!is_call && !is_fault && flags_event(flags) != EVENT_SAMPLE)
            continue;
        Cost *cost = cost_of(ledger, ledger->by_thread ? batch->task[i] : 0,
                             tables_stack(ledger->tables, batch->stack[i])->frame);
        cost->of[is_call ? COST_CALLS : is_fault ? COST_PAGE_INS : COST_SAMPLES]++;
        cost->of[COST_MAJOR] += (flags & FLAG_MAJ) != 0;
    }
}

static bool add_counts(Ledger *ledger, const Query *query, GError **error) {
    bool has_last = query->filter->last;
    Columns columns = COLUMN_FLAGS | COLUMN_STACK | (ledger->by_thread ? COLUMN_TASK : 0) |
                      (has_last ? COLUMN_TIME : 0);
    g_autoptr(Scan) scan = scan_new(query->trace, query->filter, columns, SCAN_BACKWARD, error);
    if (!scan)
        return false;
    for (const Batch *batch; (batch = scan_next(scan));) {
        ledger->first_time = has_last ? batch->time[0] : 0;
        count_batch(ledger, batch);
    }
    return scan_finish(scan, error);
}

// What a thread has done since its latest record. FLAG_REF marks a wait that tracing caused.
typedef enum { DOING_NOTHING_OF_ITS_OWN, DOING_WORK, DOING_SLEEP } Doing;

typedef struct {
    uint64_t time;
    Doing doing;
} Latest;

typedef struct {
    Selection selection;
    bool *frames; // which of them pass the filters
    Latest *threads;
} Replay;

static void time_batch(Ledger *ledger, const Replay *replay, const Batch *batch) {
    for (uint32_t i = 0; i < batch->count; i++) {
        EventKind event = flags_event(batch->flags[i]);
        Latest *latest = &replay->threads[batch->task[i]], before = *latest;
        latest->time = CLAMP(batch->time[i], replay->selection.since, replay->selection.until);
        latest->doing = event != EVENT_SLEEP         ? DOING_WORK
                        : batch->flags[i] & FLAG_REF ? DOING_NOTHING_OF_ITS_OWN
                                                     : DOING_SLEEP;
        uint32_t frame = tables_stack(ledger->tables, batch->stack[i])->frame;
        if (event == EVENT_ENTER)
            frame = tables_frame(ledger->tables, frame)->outer;
        uint64_t passed = latest->time - before.time;
        if (!passed || !before.doing || !replay->frames[frame])
            continue;
        Cost *cost = cost_of(ledger, batch->task[i], frame);
        cost->of[COST_REAL] += passed;
        cost->of[COST_RUN] += before.doing == DOING_WORK ? passed : 0;
        cost->of[COST_HOOKS] += event == EVENT_ENTER || event == EVENT_EXIT;
    }
}

static bool *select_frames(const Tables *tables, const Selection *selection) {
    bool *frames = g_new0(bool, tables_count(tables, TABLE_FRAMES));
    for (uint32_t id = 1; id < tables_count(tables, TABLE_STACKS); id++)
        frames[tables_stack(tables, id)->frame] |= !selection->stacks || selection->stacks[id];
    frames[0] = false;
    return frames;
}

static bool replay_threads(Ledger *ledger, const Query *query, Replay *replay, GError **error) {
    const Filter *filter = query->filter;
    if (!selection_init(&replay->selection, ledger->tables, filter, error))
        return false;
    // The other filters say which of the pages to count, and time has no pages.
    if (!(replay->selection.events >> EVENT_ENTER & 1) || filter->flags || filter->regions ||
        filter->spaces)
        return true;
    replay->selection.since = MAX(replay->selection.since, ledger->first_time);
    replay->selection.until = MAX(replay->selection.until, replay->selection.since);
    replay->frames = select_frames(ledger->tables, &replay->selection);
    replay->threads = g_new0(Latest, tables_count(ledger->tables, TABLE_TASKS));
    g_autoptr(Scan) scan =
        scan_new(query->trace, &(Filter){TIMED, .pids = filter->pids, .tids = filter->tids},
                 COLUMN_FLAGS | COLUMN_TIME | COLUMN_TASK | COLUMN_STACK, 0, error);
    if (!scan)
        return false;
    for (const Batch *batch; (batch = scan_next(scan));)
        time_batch(ledger, replay, batch);
    return scan_finish(scan, error);
}

static bool add_times(Ledger *ledger, const Query *query, GError **error) {
    Replay replay = {0};
    bool is_done = replay_threads(ledger, query, &replay, error);
    selection_clear(&replay.selection);
    g_free(replay.frames);
    g_free(replay.threads);
    return is_done;
}

static void settle_rows(Ledger *ledger, bool has_calls) {
    const Info *info = tables_info(ledger->tables);
    unsigned kept = 0;
    for (unsigned i = 0; i < ledger->rows->len; i++) {
        FrameCost row = g_array_index(ledger->rows, FrameCost, i);
        uint64_t *of = row.cost.of, overhead = of[COST_HOOKS] * info->hook_cost / 1000;
        if (!(of[COST_CALLS] | of[COST_REAL] | of[COST_SAMPLES] | of[COST_PAGE_INS]))
            continue;
        overhead = MIN(overhead, of[COST_RUN]);
        of[COST_REAL] -= overhead;
        of[COST_RUN] = has_calls ? of[COST_RUN] - overhead : of[COST_SAMPLES] * info->tick_period;
        row.frame = ledger->by_thread ? row.frame : i;
        g_array_index(ledger->rows, FrameCost, kept++) = row;
    }
    g_array_set_size(ledger->rows, kept);
}

GArray *frame_costs(const Query *query, bool by_thread, GError **error) {
    g_autoptr(GArray) rows = g_array_new(false, true, sizeof(FrameCost));
    Ledger ledger = {query->trace->tables, by_thread, rows};
    g_array_set_size(rows, by_thread ? 0 : tables_count(ledger.tables, TABLE_FRAMES));
    bool has_calls = trace_has(query->trace, EVENT_ENTER);
    bool is_done =
        add_counts(&ledger, query, error) && (!has_calls || add_times(&ledger, query, error));
    idmap_clear(&ledger.ids);
    if (!is_done)
        return NULL;
    settle_rows(&ledger, has_calls);
    return g_steal_pointer(&rows);
}

uint32_t main_events(const Query *query) {
    if (query->filter->events)
        return query->filter->events;
    return 1U << (trace_has(query->trace, EVENT_SAMPLE)  ? EVENT_SAMPLE
                  : trace_has(query->trace, EVENT_ENTER) ? EVENT_ENTER
                                                         : EVENT_IN);
}

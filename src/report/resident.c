#include "src/report/resident.h"

#include "src/report/ahead.h"

struct Resident {
    const Tables *tables;
    uint32_t *holders; // by page: 1 + the process whose end frees it (0 for a file's), or 0 if gone
    uint64_t *held;    // by process: its resident pages
    uint32_t next_release;
    IdMap private_pages; // by private_key(); empty if the trace has no releases
};

static bool has_releases(const Tables *tables) {
    return tables_count(tables, TABLE_RELEASES) > 1;
}

// A user's virtual page number has at most 44 bits.
static uint64_t private_key(uint32_t process, uint64_t number) {
    return (uint64_t)process << 44 ^ number;
}

Resident *resident_new(const Trace *trace) {
    Resident *resident = g_new(Resident, 1);
    *resident = (Resident){trace->tables, g_new0(uint32_t, trace->page_count),
                           g_new0(uint64_t, tables_count(trace->tables, TABLE_PROCESSES)), 1};
    return resident;
}

void resident_free(Resident *resident) {
    if (!resident)
        return;
    g_free(resident->holders);
    g_free(resident->held);
    idmap_clear(&resident->private_pages);
    g_free(resident);
}

Columns resident_columns(const Trace *trace) {
    return COLUMN_PAGE | COLUMN_FLAGS | COLUMN_TIME | COLUMN_TASK |
           (has_releases(trace->tables) ? COLUMN_ADDRESS : 0);
}

static void drop(Resident *resident, uint32_t page) {
    if (page != IDMAP_NONE && resident->holders[page]) {
        resident->held[resident->holders[page] - 1]--;
        resident->holders[page] = 0;
    }
}

static void release_before(Resident *resident, uint64_t time) {
    for (; resident->next_release < tables_count(resident->tables, TABLE_RELEASES);
         resident->next_release++) {
        const Release *release = tables_release(resident->tables, resident->next_release);
        if (release->time >= time)
            return;
        for (uint32_t i = 0; i < release->count; i++)
            drop(resident, idmap_find(&resident->private_pages,
                                      private_key(release->process, release->first + i)));
    }
}

void resident_add(Resident *resident, const Batch *batch, uint32_t i) {
    const Tables *tables = resident->tables;
    uint32_t page = batch->page[i], flags = batch->flags[i];
    LOAD_AHEAD(resident->holders, batch, i);
    release_before(resident, batch->time[i]);
    if (flags_event(flags) == EVENT_OUT)
        drop(resident, page);
    if (!flags_is_reference(flags) || resident->holders[page])
        return;
    uint32_t process = flags & FLAG_PRIVATE ? tables_task(tables, batch->task[i])->process : 0;
    resident->holders[page] = 1 + process;
    resident->held[process]++;
    if (process && has_releases(tables))
        *idmap_claim(&resident->private_pages,
                     private_key(process, batch->address[i] / tables_info(tables)->page_size)) =
            page;
}

uint64_t resident_count(Resident *resident, uint64_t start, uint64_t end) {
    release_before(resident, end);
    uint64_t count = 0;
    for (uint32_t id = 0; id < tables_count(resident->tables, TABLE_PROCESSES); id++) {
        uint64_t ended = tables_process(resident->tables, id)->end;
        count += !ended || ended >= start ? resident->held[id] : 0;
    }
    return count;
}

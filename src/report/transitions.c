// Which item follows which within a thread, and how well that can be foretold.
#include "src/report/costs.h"
#include "src/report/keys.h"

typedef enum { OF_PAGE, OF_REGION, OF_FUNCTION } Subject;

static Subject subject;
static uint64_t most_successors = 3;
static bool changes_only;

static const char *const subject_names[] = {"page", "region", "function", NULL};
static const Option options[] = {
    {"of", 0, "WHAT", "page (default), region or function", option_choice, &subject, subject_names},
    {"successors", 0, "N", "List N successors of each (default 3)", option_count, &most_successors},
    {"changes", 0, NULL, "Leave out an item's following itself", option_flag, &changes_only},
    {0},
};

typedef struct {
    uint32_t from, to;
    uint64_t count;
} Pair;

typedef struct {
    uint64_t leavings;
    uint32_t likeliest; // 1 + the index of its most frequent pair so far, or 0
} Item;

typedef struct {
    Item *items; // by page, or by the StringId of a name
    GArray *pairs;
    IdMap pair_ids;
    uint64_t transitions, foretold;
} Chain;

static void chain_clear(Chain *chain) {
    g_free(chain->items);
    g_array_unref(chain->pairs);
    idmap_clear(&chain->pair_ids);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Chain, chain_clear)

// Most items have one successor, which then needs no entry in the hash table.
static void follow(Chain *chain, uint32_t from, uint32_t to) {
    Item *item = &chain->items[from];
    Pair *likeliest =
        item->likeliest ? &g_array_index(chain->pairs, Pair, item->likeliest - 1) : NULL;
    chain->transitions++;
    item->leavings++;
    if (likeliest && likeliest->to == to) {
        chain->foretold++;
        likeliest->count++;
        return;
    }
    uint32_t id = chain->pairs->len;
    uint64_t to_beat = likeliest ? likeliest->count : 0;
    if (likeliest) {
        *idmap_claim(&chain->pair_ids, (uint64_t)from << 32 | likeliest->to) = item->likeliest - 1;
        uint32_t *known = idmap_claim(&chain->pair_ids, (uint64_t)from << 32 | to);
        id = *known = MIN(*known, id);
    }
    if (id == chain->pairs->len)
        g_array_append_vals(chain->pairs, &(Pair){from, to}, 1);
    if (++g_array_index(chain->pairs, Pair, id).count > to_beat)
        item->likeliest = id + 1;
}

static bool build_chain(Chain *chain, const Query *query, GError **error) {
    const Tables *tables = query->trace->tables;
    uint32_t events = subject == OF_FUNCTION ? main_events(query) : 1 << EVENT_IN;
    const char *name = subject == OF_REGION        ? "region"
                       : events >> EVENT_ENTER & 1 ? "function"
                                                   : "caller";
    const Key *key = subject == OF_PAGE ? NULL : key_named(name, NULL);
    Columns columns = COLUMN_FLAGS | COLUMN_TASK | (key ? key->columns : COLUMN_PAGE);
    g_autoptr(Scan) scan = scan_new(query->trace, query->filter, columns, 0, error);
    if (!scan)
        return false;
    chain->items = g_new0(Item, key ? tables->strings->len : query->trace->page_count + 1);
    g_autofree uint32_t *latest = g_new0(uint32_t, tables_count(tables, TABLE_TASKS)); // 1 + item
    for (const Batch *batch; (batch = scan_next(scan));) {
        for (uint32_t i = 0; i < batch->count; i++) {
            if (!(events >> flags_event(batch->flags[i]) & 1) || batch->flags[i] & FLAG_ASYN)
                continue;
            uint32_t item = key ? key->value(tables, batch, i) : batch->page[i];
            uint32_t *before = &latest[batch->task[i]];
            if (*before && !(changes_only && *before == item + 1))
                follow(chain, *before - 1, item);
            *before = item + 1;
        }
    }
    return scan_finish(scan, error);
}

static int busiest_first(const void *a, const void *b, void *data) {
    const Pair *one = a, *other = b;
    const Item *items = data;
    if (items[one->from].leavings != items[other->from].leavings)
        return items[one->from].leavings < items[other->from].leavings ? 1 : -1;
    if (one->from != other->from)
        return one->from < other->from ? -1 : 1;
    return (one->count < other->count) - (one->count > other->count);
}

static void cell_item(Table *table, const Tables *tables, uint32_t item) {
    if (subject != OF_PAGE) {
        cell_text(table, name_or_unknown(tables, item));
        return;
    }
    const Page *page = tables_page(tables, item);
    const Mapping *mapping = tables_mapping(tables, page->mapping);
    const char *region = tables_string(tables, tables_region(tables, mapping->region)->name);
    bool in_file = mapping->file && !page->is_private;
    g_autofree char *text = g_strdup_printf(
        "%s%s0x%" G_GINT64_MODIFIER "x", table_output(table)->width ? short_name(region) : region,
        in_file   ? "+"
        : *region ? " "
                  : "",
        page->number * tables_info(tables)->page_size);
    cell_text(table, text);
}

typedef struct {
    uint64_t items, likeliest, left_once;
} Sums;

static Sums write_pairs(const Query *query, Output *output, const Chain *chain) {
    static const TableColumn columns[] = {
        {"from", "from"},   {"leavings", "left"},           {"to", "to"},
        {"count", "count"}, {"probability", "probability"}, {0}};
    Table *table = table_begin_stream(output, "transitions", columns);
    const Pair *pairs = (const Pair *)chain->pairs->data;
    Sums sums = {0};
    for (uint64_t i = 0, rank = 0; i < chain->pairs->len; i++) {
        rank = i && pairs[i].from == pairs[i - 1].from ? rank + 1 : 0;
        sums.items += !rank;
        sums.likeliest += rank ? 0 : pairs[i].count;
        sums.left_once += chain->items[pairs[i].from].leavings == 1;
        if (rank >= most_successors || query_rows(query, sums.items) < sums.items)
            continue;
        uint64_t leavings = chain->items[pairs[i].from].leavings;
        cell_item(table, query->trace->tables, pairs[i].from);
        cell_count(table, leavings);
        cell_item(table, query->trace->tables, pairs[i].to);
        cell_count(table, pairs[i].count);
        cell_share(table, share_of(pairs[i].count, leavings));
    }
    table_end(table);
    return sums;
}

static void write_predictability(Output *output, const Chain *chain, Sums sums) {
    static const TableColumn columns[] = {
        {"items"}, {"transitions"}, {"predictability"}, {"foretold_share"}, {0}};
    double in_hindsight = share_of(sums.likeliest, chain->transitions);
    double in_time = share_of(chain->foretold, chain->transitions);
    if (output->format == FORMAT_JSON) {
        Table *table = table_begin_single(output, "predictability", columns);
        cell_count(table, sums.items);
        cell_count(table, chain->transitions);
        cell_share(table, in_hindsight);
        cell_share(table, in_time);
        table_end(table);
    }
    output_gap(output);
    output_line(output,
                "Predictability: %s of %s transitions go to the %s's likeliest successor. Learning "
                "as the program ran would have foretold %s.",
                pretty_share(in_hindsight).text, pretty_count(chain->transitions).text,
                subject_names[subject], pretty_share(in_time).text);
    if (sums.left_once > chain->transitions / 2)
        output_line(output,
                    "Trust the second figure: %s %ss were left only once, and hindsight "
                    "always gets those right.",
                    pretty_count(sums.left_once).text, subject_names[subject]);
}

static bool write_transitions(const Query *query, Output *output, GError **error) {
    g_auto(Chain) chain = {.pairs = g_array_new(false, false, sizeof(Pair))};
    if ((subject == OF_PAGE && !trace_pages(query->trace, error)) ||
        !build_chain(&chain, query, error))
        return false;
    g_array_sort_with_data(chain.pairs, busiest_first, chain.items);
    Sums sums = write_pairs(query, output, &chain);
    note_rows_left_out(query, output, sums.items);
    write_predictability(output, &chain, sums);
    return true;
}

static const Report transitions = {
    {"transitions", "Which page, region or function follows which", options},
    NEEDS_NOTHING,
    write_transitions,
};
REGISTER(reports, transitions);

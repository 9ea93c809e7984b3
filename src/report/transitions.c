// Which item follows which within a thread, and how well that can be foretold.
#include "src/report/costs.h"
#include "src/report/keys.h"
#include "src/report/sort.h"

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
    uint32_t item_count;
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

static uint64_t pair_key(const Pair *pair) {
    return (uint64_t)pair->from << 32 | pair->to;
}

static Pair *likeliest_of(const Chain *chain, uint32_t item) {
    uint32_t likeliest = chain->items[item].likeliest;
    return likeliest ? &g_array_index(chain->pairs, Pair, likeliest - 1) : NULL;
}

// Most items have one successor, which then needs no entry in the hash table.
static void follow(Chain *chain, uint32_t from, uint32_t to) {
    Item *item = &chain->items[from];
    Pair *likeliest = likeliest_of(chain, from);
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
        if (likeliest->count + 1 == item->leavings)
            *idmap_claim(&chain->pair_ids, pair_key(likeliest)) = item->likeliest - 1;
        uint32_t *known = idmap_claim(&chain->pair_ids, pair_key(&(Pair){from, to}));
        id = *known = MIN(*known, id);
    }
    if (id == chain->pairs->len)
        g_array_append_vals(chain->pairs, &(Pair){from, to}, 1);
    if (++g_array_index(chain->pairs, Pair, id).count > to_beat)
        item->likeliest = id + 1;
}

// Each step reads three places at random, so they are loaded ahead.
static void follow_all(Chain *chain, const Pair *steps, uint32_t count) {
    for (uint32_t i = 0; i < count; i++) {
        const Pair *soon = &steps[MIN(i + 8, count - 1)];
        __builtin_prefetch(&chain->items[steps[MIN(i + 16, count - 1)].from]);
        if (chain->items[soon->from].likeliest) {
            __builtin_prefetch(likeliest_of(chain, soon->from));
            idmap_prefetch(&chain->pair_ids, pair_key(soon));
        }
        follow(chain, steps[i].from, steps[i].to);
    }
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
    chain->item_count = key ? tables->strings->len : query->trace->page_count + 1;
    chain->items = g_new0(Item, chain->item_count);
    g_autofree Pair *steps = g_new(Pair, BATCH_CAPACITY);
    g_autofree uint32_t *latest = g_new0(uint32_t, tables_count(tables, TABLE_TASKS)); // 1 + item
    for (const Batch *batch; (batch = scan_next(scan));) {
        uint32_t count = 0;
        for (uint32_t i = 0; i < batch->count; i++) {
            if (!(events >> flags_event(batch->flags[i]) & 1) || batch->flags[i] & FLAG_ASYN)
                continue;
            uint32_t item = key ? key->value(tables, batch, i) : batch->page[i];
            uint32_t *before = &latest[batch->task[i]];
            if (*before && !(changes_only && *before == item + 1))
                steps[count++] = (Pair){*before - 1, item};
            *before = item + 1;
        }
        follow_all(chain, steps, count);
    }
    idmap_clear(&chain->pair_ids);
    return scan_finish(scan, error);
}

typedef struct {
    uint64_t items, likeliest, left_once;
} Sums;

// By item: its place among those that were left, from 1 for the busiest; or 0.
static uint32_t *rank_items(const Chain *chain, Sums *sums) {
    g_autofree Keyed *order = g_new(Keyed, chain->item_count);
    for (uint32_t item = 0; item < chain->item_count; item++) {
        uint64_t leavings = chain->items[item].leavings;
        if (!leavings)
            continue;
        order[sums->items++] = (Keyed){~leavings, item};
        sums->likeliest += likeliest_of(chain, item)->count;
        sums->left_once += leavings == 1;
    }
    sort_by_key(order, sums->items);
    uint32_t *ranks = g_new0(uint32_t, chain->item_count);
    for (uint32_t i = 0; i < sums->items; i++)
        ranks[order[i].id] = i + 1;
    return ranks;
}

// The pairs of the busiest items, as Keyed: each item's together, the most frequent first.
static GArray *rank_pairs(const Query *query, const Chain *chain, Sums *sums) {
    g_autofree uint32_t *ranks = rank_items(chain, sums);
    const Pair *pairs = (const Pair *)chain->pairs->data;
    GArray *ranked = g_array_new(false, false, sizeof(Keyed));
    for (uint32_t id = 0; id < chain->pairs->len; id++)
        if (query_rows(query, ranks[pairs[id].from]) == ranks[pairs[id].from])
            g_array_append_vals(ranked, &(Keyed){~pairs[id].count, id}, 1);
    Keyed *order = (Keyed *)ranked->data;
    sort_by_key(order, ranked->len);
    for (uint32_t i = 0; i < ranked->len; i++)
        order[i].key = ranks[pairs[order[i].id].from];
    sort_by_key(order, ranked->len);
    return ranked;
}

static void cell_page(Table *table, const Tables *tables, const Page *page, GString *text) {
    const Mapping *mapping = tables_mapping(tables, page->mapping);
    const char *region = tables_string(tables, tables_region(tables, mapping->region)->name);
    g_string_assign(text, table_output(table)->width ? short_name(region) : region);
    g_string_append(text, mapping->file && !page->is_private ? "+0x" : *region ? " 0x" : "0x");
    uint64_t address = page->number * tables_info(tables)->page_size;
    unsigned length = hexadecimal_length(address);
    g_string_set_size(text, text->len + length);
    write_hexadecimal(text->str + text->len - length, length, address);
    cell_text(table, text->str);
}

static void cell_item(Table *table, const Tables *tables, uint32_t item, GString *scratch) {
    if (subject == OF_PAGE)
        cell_page(table, tables, tables_page(tables, item), scratch);
    else
        cell_text(table, name_or_unknown(tables, item));
}

static void write_pairs(const Tables *tables, Output *output, const Chain *chain,
                        const GArray *ranked) {
    static const TableColumn columns[] = {
        {"from", "from"},   {"leavings", "left"},           {"to", "to"},
        {"count", "count"}, {"probability", "probability"}, {0}};
    Table *table = table_begin_stream(output, "transitions", columns);
    g_autoptr(GString) scratch = g_string_new(NULL);
    const Pair *pairs = (const Pair *)chain->pairs->data;
    const Keyed *order = (const Keyed *)ranked->data;
    for (uint32_t i = 0, earlier = 0; i < ranked->len && !output->failure; i++) {
        __builtin_prefetch(&pairs[order[MIN(i + 4, ranked->len - 1)].id]);
        if (subject == OF_PAGE)
            __builtin_prefetch(
                tables_page(tables, pairs[order[MIN(i + 2, ranked->len - 1)].id].to));
        earlier = i && order[i].key == order[i - 1].key ? earlier + 1 : 0;
        if (earlier >= most_successors)
            continue;
        const Pair *pair = &pairs[order[i].id];
        uint64_t leavings = chain->items[pair->from].leavings;
        cell_item(table, tables, pair->from, scratch);
        cell_count(table, leavings);
        cell_item(table, tables, pair->to, scratch);
        cell_count(table, pair->count);
        cell_share(table, share_of(pair->count, leavings));
    }
    table_end(table);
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
    Sums sums = {0};
    g_autoptr(GArray) ranked = rank_pairs(query, &chain, &sums);
    write_pairs(query->trace->tables, output, &chain, ranked);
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

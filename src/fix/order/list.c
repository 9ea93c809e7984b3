#include "src/fix/order/list.h"

#include "src/base/escape.h"
#include "src/convert/source.h"

#include <string.h>

const char *const linker_names[] = {"lld", "gold", NULL};
const char *const linker_options[] = {"--symbol-ordering-file", "--section-ordering-file"};

// With -ffunction-sections, function f lies in one of these followed by "f". Its rarely run part,
// the symbol f.cold, lies in the unlikely one.
enum { FIRST_SECTION, UNLIKELY_SECTION };
static const char *const sections[] = {".text.startup.", ".text.unlikely.", ".text.hot.",
                                       ".text.exit.",    ".text.",          NULL};
#define COLD ".cold"
// clang puts the initialisers of all C++ globals into sections of this one name.
#define INITIALISERS ".text.startup"

OrderList *order_list_new(void) {
    OrderList *list = g_new(OrderList, 1);
    *list = (OrderList){g_ptr_array_new_with_free_func(g_free),
                        g_hash_table_new(g_str_hash, g_str_equal)};
    return list;
}

void order_list_free(OrderList *list) {
    if (!list)
        return;
    g_hash_table_destroy(list->known);
    g_ptr_array_unref(list->names);
    g_free(list);
}

char *listed_name(const char *symbol) {
    return g_strndup(symbol, strcspn(symbol, "@"));
}

// The list is for a linker, so it cannot be escaped, and yet may go to a terminal.
static bool is_one_word(const char *text) {
    g_autoptr(GString) shown = g_string_new(NULL);
    escape_for_terminal(shown, text);
    return *text && !strchr(text, ' ') && g_str_equal(shown->str, text);
}

// Takes the name over.
static void add(OrderList *list, char *name) {
    if (!is_one_word(name) || g_hash_table_contains(list->known, name)) {
        g_free(name);
        return;
    }
    g_hash_table_add(list->known, name);
    g_ptr_array_add(list->names, name);
}

// An unlikely section that stands alone means a cold part. `previous` is the function whose first
// section was on the line before.
static void add_line(OrderList *list, const char *line, GString *previous) {
    const char *const *section = sections;
    while (*section && !g_str_has_prefix(line, *section))
        section++;
    const char *name = *section ? line + strlen(*section) : line;
    bool is_part = section == &sections[UNLIKELY_SECTION] && !g_str_equal(name, previous->str);
    add(list, g_strconcat(name, is_part ? COLD : "", NULL));
    g_string_assign(previous, section == &sections[FIRST_SECTION] ? name : "");
}

bool order_list_read(OrderList *list, const char *path, GError **error) {
    g_autoptr(Source) source = source_open(path, true, error);
    if (!source)
        return false;
    g_autoptr(GString) previous = g_string_new(NULL);
    for (const char *line; (line = source_line(source));) {
        if (!is_one_word(line))
            return source_fail(source, error, line, "is not the name of a symbol or section");
        if (!g_str_equal(line, INITIALISERS))
            add_line(list, line, previous);
    }
    if (!source->error)
        return true;
    g_propagate_error(error, g_steal_pointer(&source->error));
    return false;
}

void order_list_add_calls(OrderList *list, const Binary *binary, const FirstCalls *calls) {
    for (uint32_t i = 0; i < calls->count; i++) {
        const Entry *entry = binary_entry(binary, calls->entries[i]);
        for (uint32_t alias = 0; alias < entry->alias_count; alias++)
            if (!entry->aliases[alias].is_untyped)
                add(list, listed_name(entry->aliases[alias].name));
    }
}

static GHashTable *cold_parts(const Binary *binary) {
    GHashTable *parts = g_hash_table_new(g_str_hash, g_str_equal);
    for (unsigned i = 0; binary && i < binary->symbols->len; i++) {
        const char *name = g_array_index(binary->symbols, Symbol, i).name;
        if (g_str_has_suffix(name, COLD))
            g_hash_table_add(parts, (void *)name);
    }
    return parts;
}

// The linked binary no longer tells which section a function came from, so all are named. Patterns
// would be shorter, but gold tries each on every section.
static void write_sections(const char *name, GHashTable *parts, FILE *stream) {
    if (g_str_has_suffix(name, COLD)) {
        fprintf(stream, "%s%.*s\n", sections[UNLIKELY_SECTION], (int)(strlen(name) - strlen(COLD)),
                name);
        return;
    }
    g_autofree char *part = g_strconcat(name, COLD, NULL);
    for (int i = 0; sections[i]; i++)
        if (i != UNLIKELY_SECTION || !g_hash_table_contains(parts, part))
            fprintf(stream, "%s%s\n", sections[i], name);
}

void order_list_write(const OrderList *list, Linker linker, const Binary *binary, FILE *stream) {
    g_autoptr(GHashTable) parts = cold_parts(binary);
    bool lacks_initialisers = linker == LINKER_GOLD;
    for (unsigned i = 0; i < list->names->len; i++) {
        const char *name = list->names->pdata[i];
        if (lacks_initialisers && g_str_has_prefix(name, "_GLOBAL__sub_I_")) {
            fputs(INITIALISERS "\n", stream);
            lacks_initialisers = false;
        }
        if (linker == LINKER_GOLD)
            write_sections(name, parts, stream);
        else
            fprintf(stream, "%s\n", name);
    }
}

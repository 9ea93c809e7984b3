#include "src/report/keys.h"

#include "decode/search.h"
#include "src/report/describe.h"

#include <string.h>

#define VALUE(name, expression)                                                                    \
    static uint64_t name##_value(G_GNUC_UNUSED const Tables *tables, const Batch *batch,           \
                                 uint32_t i) {                                                     \
        return (expression);                                                                       \
    }
#define TASK tables_task(tables, batch->task[i])
#define MAPPING tables_mapping(tables, batch->mapping[i])
#define STACK batch->stack[i]

// The latest mark at or before the time.
static StringId mark_at(const Tables *tables, uint64_t time) {
    size_t later =
        FIRST_WHERE(id, 1, tables_count(tables, TABLE_MARKS), tables_mark(tables, id)->time > time);
    return tables_mark(tables, later - 1)->name;
}

VALUE(event, flags_event(batch->flags[i]))
VALUE(flags, flags_key(batch->flags[i]) & ~EVENT_MASK)
VALUE(pid, tables_process(tables, TASK->process)->pid)
VALUE(tid, TASK->tid)
VALUE(process, tables_process(tables, TASK->process)->name)
VALUE(thread, TASK->name)
VALUE(region, tables_region(tables, MAPPING->region)->name)
VALUE(space, tables_region(tables, MAPPING->region)->space)
VALUE(file, tables_file(tables, MAPPING->file)->path)
VALUE(mapped_by, tables_function(tables, tables_stack_caller(tables, MAPPING->creator))->name)
VALUE(section, tables_datum(tables, batch->datum[i])->section)
VALUE(variable, tables_datum(tables, batch->datum[i])->variable)
VALUE(function, tables_function(tables, tables_stack_function(tables, STACK))->name)
VALUE(caller, tables_function(tables, tables_stack_caller(tables, STACK))->name)
VALUE(instruction,
      (uint64_t)tables_frame(tables, tables_stack(tables, STACK)->frame)->offset << 32 |
          function_value(tables, batch, i))
VALUE(pc, tables_stack_pc(tables, STACK))
VALUE(address, batch->address[i])
VALUE(page, batch->address[i] & -(uint64_t)tables_info(tables)->page_size)
VALUE(offset, mapping_offset_of(MAPPING, batch->address[i]))
VALUE(mark, mark_at(tables, batch->time[i]))
VALUE(time, batch->time[i])
VALUE(duration, batch->duration[i])

static char *event_words(G_GNUC_UNUSED const Tables *tables, uint64_t value) {
    return g_strdup(event_names[value]);
}

static char *flags_words(const Tables *tables, uint64_t value) {
    return describe(&(Describer){tables, &(Output){FORMAT_CSV}}, PART_FLAGS, value);
}

static char *space_words(G_GNUC_UNUSED const Tables *tables, uint64_t value) {
    return g_strdup(space_names[value]);
}

static char *instruction_words(const Tables *tables, uint64_t value) {
    return g_strdup_printf("%s+0x%x", name_or_unknown(tables, (StringId)value),
                           (unsigned)(value >> 32));
}

static const Key keys[] = {
    {"event", KEY_WORDS, COLUMN_FLAGS, event_value, event_words},
    {"flags", KEY_WORDS, COLUMN_FLAGS, flags_value, flags_words},
    {"pid", KEY_ID, COLUMN_TASK, pid_value},
    {"tid", KEY_ID, COLUMN_TASK, tid_value},
    {"process", KEY_NAME, COLUMN_TASK, process_value},
    {"thread", KEY_NAME, COLUMN_TASK, thread_value},
    {"region", KEY_NAME, COLUMN_MAPPING, region_value},
    {"space", KEY_WORDS, COLUMN_MAPPING, space_value, space_words},
    {"file", KEY_NAME, COLUMN_MAPPING, file_value},
    {"mapped_by", KEY_NAME, COLUMN_MAPPING, mapped_by_value},
    {"section", KEY_NAME, COLUMN_DATUM, section_value},
    {"variable", KEY_NAME, COLUMN_DATUM, variable_value},
    {"function", KEY_NAME, COLUMN_STACK, function_value},
    {"caller", KEY_NAME, COLUMN_STACK, caller_value},
    {"instruction", KEY_WORDS, COLUMN_STACK, instruction_value, instruction_words},
    {"pc", KEY_ADDRESS, COLUMN_STACK, pc_value},
    {"address", KEY_ADDRESS, COLUMN_ADDRESS, address_value},
    {"page", KEY_ADDRESS, COLUMN_ADDRESS, page_value},
    {"offset", KEY_ID, COLUMN_ADDRESS | COLUMN_MAPPING, offset_value},
    {"mark", KEY_NAME, COLUMN_TIME, mark_value},
    {"time_ns", KEY_TIME, COLUMN_TIME, time_value},
    {"duration_ns", KEY_TIME, COLUMN_DURATION, duration_value},
    {0},
};

const Key *key_named(const char *name, GError **error) {
    g_autofree char *with_unit = g_strconcat(name, "_ns", NULL);
    g_autoptr(GString) names = g_string_new(NULL);
    for (const Key *key = keys; key->name; key++) {
        if (!g_ascii_strcasecmp(key->name, name) || !g_ascii_strcasecmp(key->name, with_unit))
            return key;
        g_string_append_printf(names, "%s%s", names->len ? ", " : "", key->name);
    }
    fail(error, "'%s' is not a column; choose from %s", name, names->str);
    return NULL;
}

void cell_key(Table *table, const Tables *tables, const Key *key, uint64_t value) {
    g_autofree char *words = key->words ? key->words(tables, value) : NULL;
    bool is_text = table_output(table)->format == FORMAT_TEXT;
    if (key->type == KEY_NAME && !value && is_text)
        cell_text(table, "[none]");
    else if (key->type <= KEY_WORDS)
        cell_text(table, words ? words : tables_string(tables, value));
    else
        (key->type == KEY_ADDRESS ? cell_address
         : key->type == KEY_TIME  ? cell_duration
                                  : cell_id)(table, value);
}

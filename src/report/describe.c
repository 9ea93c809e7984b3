#include "src/report/describe.h"

#include "src/report/report.h"

#include <string.h>

Describer *describer_new(const Tables *tables, const Output *output, Lines *lines) {
    Describer *describer = g_new(Describer, 1);
    *describer = (Describer){tables, output, lines, g_ptr_array_new_with_free_func(g_free)};
    return describer;
}

void describer_free(Describer *describer) {
    if (!describer)
        return;
    for (Part part = 0; part < PART_COUNT; part++)
        idmap_clear(&describer->parts[part].ids);
    g_ptr_array_unref(describer->labels);
    g_free(describer);
}

static const char *function_name(const Tables *tables, uint32_t function) {
    return tables_string(tables, tables_function(tables, function)->name);
}

static const char *caller_name(const Tables *tables, uint32_t stack) {
    return function_name(tables, tables_stack_caller(tables, stack));
}

static const Region *region_of(const Tables *tables, uint32_t mapping) {
    return tables_region(tables, tables_mapping(tables, mapping)->region);
}

// That mmap or malloc made a mapping says nothing.
static const char *creator_name(const Tables *tables, uint32_t mapping) {
    uint32_t creator = tables_stack_caller(tables, tables_mapping(tables, mapping)->creator);
    bool tells = region_of(tables, mapping)->space == SPACE_ANON &&
                 !(tables_function(tables, creator)->traits & FUNCTION_RUNTIME);
    return tells ? function_name(tables, creator) : "";
}

// Text has no column for the event, so one that the flags do not imply leads them.
static char *describe_flags(uint32_t flags, Format format) {
    bool names_event = format == FORMAT_TEXT && !flags_has_page(flags);
    GString *text = g_string_new(names_event ? event_names[flags_event(flags)] : "");
    for (int i = 0; flag_names[i]; i++)
        if (flags & FLAG_OUT << i)
            g_string_append_printf(text, "%s%s", text->len ? " " : "", flag_names[i]);
    return g_string_free(text, false);
}

// A section that is named like its space, such as .bss, adds nothing.
static const char *data_name(const Tables *tables, const Datum *datum, Space space) {
    const char *section = tables_string(tables, datum->section);
    if (space == SPACE_TEXT || datum->variable)
        return space == SPACE_TEXT ? "" : tables_string(tables, datum->variable);
    return *section && strcmp(section + 1, space_names[space]) != 0 ? section : "";
}

static char *describe_place(const Describer *describer, uint64_t key) {
    const Tables *tables = describer->tables;
    const Region *region = region_of(tables, (uint32_t)key);
    const Datum *datum = tables_datum(tables, key >> 33);
    const char *name = name_or_unknown(tables, region->name);
    const char *data = data_name(tables, datum, region->space);
    const char *creator = creator_name(tables, (uint32_t)key);
    bool is_narrow = output_is_narrow(describer->output);
    if (is_narrow && *data && datum->variable)
        return g_strdup_printf("(%s)", data);
    GString *text = g_string_new(describer->output->width ? short_name(name) : name);
    if (key >> 32 & 1)
        g_string_append_c(text, '?');
    if (!is_narrow && (*data || *creator))
        g_string_append_printf(text, *data ? " (%s)" : " (by %s)", *data ? data : creator);
    return g_string_free(text, false);
}

static char *describe_instruction(const Tables *tables, uint32_t stack) {
    const Frame *frame = tables_frame(tables, tables_stack(tables, stack)->frame);
    const Function *function = tables_function(tables, frame->function);
    const char *name = tables_string(tables, function->name);
    // A function without a symbol is named by an offset already.
    const char *offset = function->file ? g_strrstr(name, "+0x") : NULL;
    if (offset)
        return g_strdup_printf("%.*s+0x%" G_GINT64_MODIFIER "x", (int)(offset - name), name,
                               function->address + frame->offset);
    return *name ? g_strdup_printf("%s+0x%x", name, frame->offset) : g_strdup("");
}

static char *describe_code(const Tables *tables, uint32_t stack) {
    g_autofree char *instruction = describe_instruction(tables, stack);
    bool has_caller = tables_stack_caller(tables, stack) != tables_stack_function(tables, stack);
    return g_strconcat(instruction, has_caller ? " < " : NULL, caller_name(tables, stack), NULL);
}

static char *describe_line(const Describer *describer, Part part, uint32_t stack) {
    SourceLine source = {0};
    if (describer->lines)
        source =
            (part == PART_LINE ? lines_of_instruction : lines_of_caller)(describer->lines, stack);
    if (!source.path)
        return g_strdup("");
    bool is_short = describer->output->width && describer->output->format == FORMAT_TEXT;
    return g_strdup_printf("%s:%u", is_short ? short_name(source.path) : source.path, source.line);
}

static const char *stored_name(const Tables *tables, Part part, uint32_t id) {
    switch (part) {
    case PART_EVENT:
        return event_names[id];
    case PART_REGION:
        return name_or_unknown(tables, region_of(tables, id)->name);
    case PART_SPACE:
        return space_names[region_of(tables, id)->space];
    case PART_CREATOR:
        return creator_name(tables, id);
    case PART_SECTION:
        return tables_string(tables, tables_datum(tables, id)->section);
    case PART_VARIABLE:
        return tables_string(tables, tables_datum(tables, id)->variable);
    case PART_FUNCTION:
        return function_name(tables, tables_stack_function(tables, id));
    case PART_CALLER:
        return caller_name(tables, id);
    default:
        return tables_string(tables, tables_mark(tables, id)->name);
    }
}

char *describe(const Describer *describer, Part part, uint64_t key) {
    switch (part) {
    case PART_FLAGS:
        return describe_flags(key, describer->output->format);
    case PART_PLACE:
        return describe_place(describer, key);
    case PART_INSTRUCTION:
        return describe_instruction(describer->tables, key);
    case PART_CODE:
        return describe_code(describer->tables, key);
    case PART_LINE:
    case PART_CALLER_LINE:
        return describe_line(describer, part, key);
    default:
        return g_strdup(stored_name(describer->tables, part, key));
    }
}

const Label *describer_look_up(Describer *describer, Part part, uint64_t key) {
    uint32_t *id = idmap_claim(&describer->parts[part].ids, key);
    if (*id == IDMAP_NONE) {
        g_autofree char *text = describe(describer, part, key);
        *id = describer->labels->len;
        g_ptr_array_add(describer->labels, label_new(describer->output, text));
    }
    describer->parts[part].last_key = key;
    return describer->parts[part].last = describer->labels->pdata[*id];
}

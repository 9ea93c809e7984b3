#include "src/html/html.h"

#include "src/base/escape.h"
#include "src/fix/advice.h"
#include "src/html/drawings.h"
#include "src/simulate/simulation.h"

#include <string.h>
#include <zlib.h>

// Past MOST_BYTES the page is made again, with fewer rows and points.
enum { MOST_BYTES = 4800000, MOST_ROWS = 256, MOST_THRIFT = 64, NODES_PER_ROW = 8 };

__asm__(".pushsection .rodata\n"
        "page_template: .incbin \"src/html/template.html\"\n"
        ".byte 0\n"
        ".popsection");
extern const char page_template[];

static const char DATA_PLACE[] = "<!-- data -->";

static const Report advice = {{"advice"}, NEEDS_NOTHING, advice_write};

static const Report *find_report(const char *name) {
    if (!strcmp(name, advice.kind.name))
        return &advice;
    for (size_t i = 0; simulation_at(i); i++)
        if (!strcmp(simulation_at(i)->kind.name, name))
            return simulation_at(i);
    return report_named(name);
}

// A report that the trace cannot support leaves its refusal for the page to show.
static bool append_report(GString *page, const Report *report, const Query *query, GError **error) {
    g_autoptr(Output) output = output_new(NULL, FORMAT_JSON);
    g_autoptr(GError) refusal = NULL;
    g_string_append_printf(page, ",\"%s\":", report->kind.name);
    if (!trace_supports(query->trace, report->needs, report->kind.name, &refusal)) {
        g_string_append(page, "{\"refusal\":");
        escape_for_json(page, refusal->message);
        g_string_append_c(page, '}');
        return true;
    }
    if (!report_write(report, query, output, error) || !output_finish(output, error))
        return false;
    g_string_append(page, output->buffer->str);
    return true;
}

static bool append_reports(GString *page, const Query *query, GError **error) {
    static const char *const names[] = {"summary",   "regions",  "functions",   "causes", "files",
                                        "processes", "locality", "working-set", "curve",  "advice"};
    g_autoptr(Output) heading = output_new(NULL, FORMAT_JSON);
    heading_write(heading, query->trace, query->filter);
    output_finish(heading, NULL);
    bool has_clock = !(tables_info(query->trace->tables)->traits & TRAIT_NO_CLOCK);
    g_string_append_printf(page,
                           "<script id=\"reports\" type=\"application/json\">"
                           "{\"clock\":{\"exists\":%s},\"heading\":%s",
                           has_clock ? "true" : "false", heading->buffer->str);
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        if (!append_report(page, find_report(names[i]), query, error))
            return false;
    Query deeper = {query->trace, query->filter, query->top * NODES_PER_ROW};
    if (!append_report(page, report_named("tree"), &deeper, error))
        return false;
    g_string_append(page, "}</script>\n");
    return true;
}

static char *deflate_to_base64(const GString *text) {
    uLong size = compressBound(text->len);
    g_autofree Bytef *packed = g_malloc(size);
    if (compress2(packed, &size, (const Bytef *)text->str, text->len, 3) != Z_OK)
        g_error("out of memory");
    return g_base64_encode(packed, size);
}

static bool append_drawings(GString *page, const Query *query, unsigned thrift, GError **error) {
    static const struct {
        const char *name;
        Drawing *append;
    } drawings[] = {{"timeline", timeline_data}, {"flames", flame_data}, {"files", file_map_data}};
    g_autoptr(GString) json = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(drawings); i++) {
        g_string_append_printf(json, "%c\"%s\":", i ? ',' : '{', drawings[i].name);
        if (!drawings[i].append(query, thrift, json, error))
            return false;
    }
    g_string_append_c(json, '}');
    g_autofree char *packed = deflate_to_base64(json);
    g_string_append_printf(page, "<script id=\"drawings\" type=\"text/plain\">%s</script>", packed);
    return true;
}

bool html_write(const Query *query, FILE *stream, GError **error) {
    // The timeline needs them all, and so no scan decodes them again.
    if (!trace_pages(query->trace, error))
        return false;
    const char *place = strstr(page_template, DATA_PLACE);
    g_autoptr(GString) page = g_string_new(NULL);
    for (unsigned thrift = 1; !page->len || (page->len > MOST_BYTES && thrift <= MOST_THRIFT);
         thrift *= 2) {
        Query limited = {query->trace, query->filter, MOST_ROWS / thrift};
        g_string_truncate(page, 0);
        g_string_append_len(page, page_template, place - page_template);
        if (!append_reports(page, &limited, error) ||
            !append_drawings(page, &limited, thrift, error))
            return false;
        g_string_append(page, place + strlen(DATA_PLACE));
    }
    fwrite(page->str, 1, page->len, stream);
    return true;
}

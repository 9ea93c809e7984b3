#include "src/base/table.h"
#include "src/cli/input.h"
#include "src/record/features.h"

static int run(G_GNUC_UNUSED const Invocation *invocation, GError **error) {
    static const TableColumn columns[] = {
        {"feature", "feature"}, {"works", "works"}, {"gives", "gives"}, {"detail", NULL}, {0}};
    g_autoptr(Output) output = output_new(stdout, input.format);
    g_autoptr(GPtrArray) advice = g_ptr_array_new_with_free_func(g_free);
    Table *table = table_begin(output, "features", columns);
    for (const Feature *feature = features; feature->name; feature++) {
        g_autoptr(GError) cause = NULL;
        bool works = feature->probe(&cause);
        cell_text(table, feature->name);
        cell_text(table, works ? "yes" : "no");
        cell_text(table, feature->gives);
        cell_text(table, works ? "" : cause->message);
        if (!works)
            g_ptr_array_add(advice, g_strdup_printf("%s: %s", feature->name, cause->message));
    }
    table_end(table);
    output_gap(output);
    for (unsigned i = 0; i < advice->len; i++)
        output_line(output, "%s", (const char *)advice->pdata[i]);
    return input_finish(NULL, output, error);
}

static const Command doctor_command = {
    .name = "doctor",
    .group = GROUP_RECORD,
    .summary = "Show what can be recorded here, and what would allow the rest",
    .options = {format_options},
    .run = run,
};
REGISTER(commands, doctor_command);

#include "src/base/number.h"
#include "src/cli/formats.h"
#include "src/cli/input.h"
#include "src/convert/importer.h"

#include <unistd.h>

enum { DEFAULT_PAGE_SIZE = 4096, MAX_PAGE_SIZE = 1 << 30 };

static FormatList formats;
static int format = -1, radix = -1;
static const char *output = "ptrace.data";
static Size page_size = {DEFAULT_PAGE_SIZE};
static ImportOptions settings;

static const char *const radix_names[] = {"10", "16", NULL};
static const Option options[] = {
    {"from", 0, "FORMAT", "What the file holds", option_choice, &format, formats.names},
    {"output", 'o', "TRACE", "The trace to write (default: ptrace.data)", option_text, &output},
    {"page-size", 0, "BYTES", "The size of a page (default: 4096)", option_size, &page_size},
    {"radix", 0, "10|16", "How to read numbers that lack 0x", option_choice, &radix, radix_names},
    {"address-column", 0, "COLUMN", "csv: the name or position of the column of addresses",
     option_text, &settings.address_column},
    {"page-column", 0, "COLUMN", "csv: the same for a column of page numbers", option_text,
     &settings.page_column},
    {0},
};

__attribute__((constructor)) static void list_formats(void) {
    for (size_t i = 0; importer_at(i); i++)
        format_list_add(&formats, &importer_at(i)->kind);
}

static bool check_usage(const Invocation *invocation, GError **error) {
    if (format < 0)
        return format_list_missing(&formats, "from", error);
    if (invocation->argument_count > 1)
        return fail(error, "import takes one file; pipe in several through cat");
    if (!invocation->argument_count && isatty(STDIN_FILENO))
        return fail(error, "name the file to import, or pipe it in");
    if (page_size.amount > MAX_PAGE_SIZE || page_size.amount & (page_size.amount - 1))
        return fail(error, "--page-size must be a power of two, up to 1G");
    if (settings.address_column && settings.page_column)
        return fail(error, "give --address-column or --page-column, not both");
    return true;
}

static int run(const Invocation *invocation, GError **error) {
    if (!check_usage(invocation, error))
        return STATUS_USAGE;
    settings.page_size = page_size.amount;
    settings.radix = radix < 0 ? 0 : radix ? 16 : 10;
    const char *path = invocation->argument_count ? invocation->arguments[0] : "-";
    ImportTotals totals;
    input_show_progress();
    if (!import_file(importer_at(format), &settings, path, output, &totals, error))
        return STATUS_FAILED;
    say("imported %s record%s on %s page%s into %s", pretty_count(totals.records).text,
        plural(totals.records), pretty_count(totals.pages).text, plural(totals.pages), output);
    return STATUS_OK;
}

static const Command import = {
    .name = "import",
    .group = GROUP_READ,
    .usage = "[FILE]",
    .summary = "Make a trace from another tool's file, plain or zstd",
    .details = formats.help,
    .options = {options},
    .run = run,
};
REGISTER(commands, import);

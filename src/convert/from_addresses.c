#include "src/convert/importer.h"
#include "src/convert/number.h"

static unsigned find_radix(const Source *source) {
    g_autoptr(Source) preview = source_preview(source);
    RadixEvidence evidence = {0};
    for (char *line = next_listed(preview, true); line; line = next_listed(preview, false))
        radix_observe(&evidence, line);
    return radix_conclude(&evidence);
}

static bool read_addresses(Import *import, GError **error) {
    Source *source = import->source;
    unsigned radix = import->options->radix ? import->options->radix : find_radix(source);
    uint64_t address;
    for (char *line = next_listed(source, true); line; line = next_listed(source, false))
        if (!parse_place(source, line, radix, &address, error) ||
            !import_address(import, address, 0, error))
            return false;
    return true;
}

static const Importer addresses = {
    {"addresses", "one address to a line"}, .columns = COLUMN_ADDRESS, .read = read_addresses};
REGISTER(importers, addresses);

// Lackey writes "I  0401ab70,3" for a fetch of 3 bytes, and L, S or M for a load, a store or both.
#include "src/convert/importer.h"
#include "src/convert/number.h"

#include <string.h>

// The widest access, an XSAVE area, is a few KiB.
enum { MAX_ACCESS = 1 << 16 };

// "==PID== text", "--PID-- text", and "SB ADDRESS" from --trace-superblocks.
static bool is_commentary(const char *line) {
    return g_str_has_prefix(line, "==") || g_str_has_prefix(line, "--") ||
           g_str_has_prefix(line, "SB ");
}

static const char *skip_blanks(const char *text) {
    while (*text == ' ' || *text == '\t')
        text++;
    return text;
}

static bool parse_access(const char *line, uint64_t *address, uint64_t *size) {
    if (!strchr("ILSM", *line) || !g_ascii_isspace(line[1]))
        return false;
    const char *comma = scan_number(skip_blanks(line + 1), 16, address);
    return comma && *comma == ',' && parse_number(skip_blanks(comma + 1), 10, size) &&
           *size <= MAX_ACCESS && *address + *size >= *address;
}

static bool read_lackey(Import *import, GError **error) {
    uint64_t address, size, in_page = import->options->page_size - 1;
    for (const char *line; (line = source_line(import->source));) {
        if (!parse_access(line, &address, &size)) {
            if (is_commentary(line))
                continue;
            return source_fail(import->source, error, line,
                               "is not an access such as 'L 0401ab70,8'; valgrind's --log-file "
                               "keeps the program's own output out");
        }
        uint32_t flags = *line == 'I' ? FLAG_EXEC : *line == 'L' ? 0 : FLAG_WRITE;
        for (uint64_t end = address + size;; address = (address | in_page) + 1) {
            if (!import_address(import, address, flags, error))
                return false;
            if (!size || (address | in_page) >= end - 1)
                break;
        }
    }
    return true;
}

static const Importer lackey = {{"lackey", "the log of valgrind --tool=lackey --trace-mem=yes"},
                                .columns = COLUMN_ADDRESS,
                                .read = read_lackey};
REGISTER(importers, lackey);

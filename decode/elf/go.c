// The layout is that of pcHeader and _func in Go's runtime package.
#include "decode/elf/go.h"

#include "decode/elf/fields.h"
#include "decode/search.h"

static const uint32_t magic_1_18 = 0xfffffff0, magic_1_20 = 0xfffffff1;

enum { FLAG_TOP_FRAME = 1, FLAG_WRITES_SP = 2, MAX_FRAME_SIZE = 1 << 30 };

struct GoTable {
    Cursor names, values;
    Cursor functions; // `count` + 1 rows of (start, offset of the details), then the details
    uint64_t count, text;
    size_t flags_offset; // within the details
};

GoTable *go_table_new(ElfFile *file) {
    Elf_Data *data =
        elf_file_contents(file, elf_file_section(file, ".gopclntab").handle
                                    ?: elf_file_section(file, ".data.rel.ro.gopclntab").handle);
    if (!data || file->header.e_machine != EM_X86_64)
        return NULL;
    Cursor whole = {data->d_buf, data->d_size}, header = whole;
    uint32_t magic = cursor_number(&header, 4);
    cursor_take(&header, 4);
    GoTable table = {.count = cursor_number(&header, 8)};
    cursor_take(&header, 8);
    table.text = cursor_number(&header, 8) ?: elf_file_section(file, ".text").header.sh_addr;
    table.names = cursor_after(whole, cursor_number(&header, 8));
    cursor_take(&header, 16);
    table.values = cursor_after(whole, cursor_number(&header, 8));
    table.functions = cursor_after(whole, cursor_number(&header, 8));
    table.flags_offset = magic == magic_1_18 ? 37 : 41;
    if ((magic != magic_1_18 && magic != magic_1_20) || table.functions.broken ||
        table.count >= table.functions.left / 8)
        return NULL;
    return g_memdup2(&table, sizeof table);
}

void go_table_free(GoTable *table) {
    g_free(table);
}

static uint32_t word_at(Cursor bytes, uint64_t offset) {
    cursor_take(&bytes, offset);
    return cursor_number(&bytes, 4);
}

// The values are runs: a zigzag change of the value, then for how many bytes of code it holds.
static int32_t frame_size_at(Cursor runs, uint64_t offset) {
    uint32_t size = UINT32_MAX;
    for (uint64_t end = 0; end <= offset;) {
        uint32_t change = cursor_varint(&runs);
        if (runs.broken || (!change && end))
            return -1;
        size += change >> 1 ^ -(change & 1);
        end += cursor_varint(&runs);
    }
    return size < MAX_FRAME_SIZE ? (int32_t)size : -1;
}

bool go_table_find(const GoTable *table, uint64_t address, GoFunction *function) {
    uint64_t next = FIRST_WHERE(i, 0, table->count + 1,
                                table->text + word_at(table->functions, i * 8) > address);
    if (!next || next > table->count)
        return false;
    Cursor details = cursor_after(table->functions, word_at(table->functions, next * 8 - 4));
    Cursor name = cursor_after(table->names, word_at(details, 4));
    uint32_t sizes = word_at(details, 16);
    bool has_caller = !(word_at(details, table->flags_offset) & (FLAG_TOP_FRAME | FLAG_WRITES_SP));
    function->name = cursor_string(&name);
    function->start = table->text + word_at(table->functions, next * 8 - 8);
    function->frame_size = sizes && has_caller ? frame_size_at(cursor_after(table->values, sizes),
                                                               address - function->start)
                                               : -1;
    return *function->name;
}

#include "decode/elf/symbols.h"

#include "decode/search.h"

#include <string.h>

// How far to look back, past labels and nested symbols, for one that covers an address.
enum { MAX_NESTED = 16 };
enum { MAX_MEASURED = 64 };

bool symbols_are_complete(ElfFile *file) {
    return elf_file_section_of_type(file, SHT_SYMTAB).handle;
}

static bool is_of_kind(ElfFile *file, const GElf_Sym *symbol, SymbolKind kind) {
    int type = GELF_ST_TYPE(symbol->st_info);
    if (symbol->st_shndx == SHN_UNDEF || symbol->st_shndx == SHN_ABS)
        return false;
    if (kind == SYMBOLS_VARIABLES)
        return type == STT_OBJECT && symbol->st_size;
    if (type != STT_NOTYPE)
        return type == STT_FUNC || type == STT_GNU_IFUNC;
    GElf_Shdr home; // assembly often leaves its functions untyped
    return gelf_getshdr(elf_getscn(file->elf, symbol->st_shndx), &home) &&
           home.sh_flags & SHF_EXECINSTR && symbol->st_value - home.sh_addr < home.sh_size;
}

GArray *symbols_read(ElfFile *file, SymbolKind kind) {
    GArray *symbols = g_array_new(false, false, sizeof(Symbol));
    Section table =
        elf_file_section_of_type(file, symbols_are_complete(file) ? SHT_SYMTAB : SHT_DYNSYM);
    Elf_Data *entries = elf_file_contents(file, table.handle);
    Elf_Data *strings = elf_file_contents(file, elf_getscn(file->elf, table.header.sh_link));
    if (!entries || !strings || ((const char *)strings->d_buf)[strings->d_size - 1])
        return symbols;
    GElf_Sym entry;
    for (int i = 0; gelf_getsym(entries, i, &entry); i++) {
        if (!entry.st_name || entry.st_name >= strings->d_size || !is_of_kind(file, &entry, kind))
            continue;
        Symbol symbol = {
            .address = entry.st_value,
            .size = entry.st_size,
            .name = (const char *)strings->d_buf + entry.st_name,
            .is_local = GELF_ST_BIND(entry.st_info) == STB_LOCAL,
            .is_untyped = GELF_ST_TYPE(entry.st_info) == STT_NOTYPE,
            .is_ifunc = GELF_ST_TYPE(entry.st_info) == STT_GNU_IFUNC,
        };
        symbol.length = strnlen(symbol.name, MAX_MEASURED);
        g_array_append_val(symbols, symbol);
    }
    symbols_sort(symbols);
    return symbols;
}

// A radix sort: the recorder waits for this, and a large program has 100,000 functions.
void symbols_sort(GArray *symbols) {
    enum { DIGIT_BITS = 11, DIGITS = 1 << DIGIT_BITS };
    Symbol *spare = g_new(Symbol, symbols->len);
    Symbol *from = (Symbol *)symbols->data, *to = spare;
    uint64_t varying = 0;
    for (unsigned i = 0; i < symbols->len; i++)
        varying |= from[i].address ^ from[0].address;
    for (int shift = 0; shift < 64 && varying >> shift; shift += DIGIT_BITS) {
        unsigned starts[DIGITS + 1] = {0};
        for (unsigned i = 0; i < symbols->len; i++)
            starts[(from[i].address >> shift) % DIGITS + 1]++;
        for (unsigned digit = 1; digit < DIGITS; digit++)
            starts[digit] += starts[digit - 1];
        for (unsigned i = 0; i < symbols->len; i++)
            to[starts[(from[i].address >> shift) % DIGITS]++] = from[i];
        Symbol *sorted = to;
        to = from;
        from = sorted;
    }
    if (symbols->len && from == spare)
        memcpy(to, from, symbols->len * sizeof(Symbol));
    g_free(spare);
}

unsigned symbols_rank(const GArray *symbols, uint64_t address) {
    return FIRST_WHERE(i, 0, symbols->len, g_array_index(symbols, Symbol, i).address > address);
}

static bool is_better_known(const Symbol *a, const Symbol *b) {
    if (a->is_local != b->is_local)
        return b->is_local;
    size_t a_marks = strspn(a->name, "_"), b_marks = strspn(b->name, "_");
    if (a_marks != b_marks)
        return a_marks < b_marks;
    size_t a_length = strcspn(a->name, "@"), b_length = strcspn(b->name, "@");
    return a_length != b_length ? a_length < b_length : strcmp(a->name, b->name) < 0;
}

static const Symbol *best_alias(const GArray *symbols, const Symbol *last) {
    const Symbol *best = last;
    for (const Symbol *alias = last; alias > (const Symbol *)symbols->data;) {
        if ((--alias)->address != last->address)
            break;
        if (alias->size >= last->size && is_better_known(alias, best))
            best = alias;
    }
    return best;
}

const Symbol *symbols_find(const GArray *symbols, uint64_t address) {
    unsigned rank = symbols_rank(symbols, address);
    for (unsigned back = 1; back <= MIN(rank, MAX_NESTED); back++) {
        const Symbol *symbol = &g_array_index(symbols, Symbol, rank - back);
        if (address - symbol->address < symbol->size)
            return best_alias(symbols, symbol);
    }
    const Symbol *before =
        rank ? best_alias(symbols, &g_array_index(symbols, Symbol, rank - 1)) : NULL;
    return before && !before->size ? before : NULL;
}

const Symbol *symbols_named(const GArray *symbols, const char *name) {
    size_t length = strnlen(name, MAX_MEASURED);
    for (unsigned i = 0; i < symbols->len; i++) {
        const Symbol *symbol = &g_array_index(symbols, Symbol, i);
        if (symbol->length == length && g_str_equal(symbol->name, name))
            return symbol;
    }
    return NULL;
}

#include "decode/elf/eh_frame.h"

#include "decode/elf/fields.h"
#include "decode/search.h"

#include <dwarf.h>

enum { MAX_ENTRY_BYTES = 1 << 20, RETURN_ADDRESS_COLUMN = 16, INDEX_HEADER_BYTES = 12 };

struct EhFrame {
    ElfFile *file;
    uint64_t index;  // the address of .eh_frame_hdr, whose rows are read as they are needed
    GArray *scanned; // or, without one, every Fde in order of address
    uint32_t count;
    bool is_open;
};

// A CIE or an FDE, without its length.
typedef struct {
    uint8_t *memory;
    uint64_t address; // of memory[0]
    Cursor rest;
} Entry;

// An FDE and its CIE, each parsed as far as its instructions.
typedef struct {
    Entry fde, cie;
    uint8_t encoding;
    bool is_augmented;
    uint64_t return_column;
} Description;

static void description_clear(Description *description) {
    g_free(description->fde.memory);
    g_free(description->cie.memory);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Description, description_clear)

static bool read_entry(ElfFile *file, uint64_t address, Entry *entry) {
    uint32_t length;
    if (!elf_file_read(file, address, &length, sizeof length) || !length ||
        length > MAX_ENTRY_BYTES)
        return false;
    entry->memory = g_malloc(length);
    entry->address = address + sizeof length;
    entry->rest = (Cursor){entry->memory, length};
    return elf_file_read(file, entry->address, entry->memory, length);
}

static uint64_t read_pointer(Entry *entry, uint8_t encoding) {
    uint64_t here = entry->address + (uint64_t)(entry->rest.at - entry->memory);
    uint64_t base = (encoding & 0x70) == DW_EH_PE_pcrel ? here : 0;
    entry->rest.broken |= (encoding & 0x70) > DW_EH_PE_pcrel;
    switch (encoding & 0x0f) {
    case DW_EH_PE_sdata4:
        return base + (uint64_t)(int32_t)cursor_number(&entry->rest, 4);
    case DW_EH_PE_udata4:
        return base + cursor_number(&entry->rest, 4);
    case DW_EH_PE_absptr:
    case DW_EH_PE_udata8:
    case DW_EH_PE_sdata8:
        return base + cursor_number(&entry->rest, 8);
    default:
        entry->rest.broken = true;
        return 0;
    }
}

static bool parse_augmentation(Description *description, const char *letters) {
    Entry data = description->cie;
    data.rest = cursor_split(&description->cie.rest, cursor_varint(&description->cie.rest));
    for (; *letters; letters++) {
        if (*letters == 'R')
            description->encoding = cursor_number(&data.rest, 1);
        else if (*letters == 'P')
            read_pointer(&data, cursor_number(&data.rest, 1));
        else if (*letters == 'L')
            cursor_take(&data.rest, 1);
        else if (*letters != 'S')
            return false;
    }
    return !data.rest.broken;
}

static bool parse_cie(Description *description) {
    Cursor *bytes = &description->cie.rest;
    if (cursor_number(bytes, 4))
        return false;
    uint64_t version = cursor_number(bytes, 1);
    const char *augmentation = cursor_string(bytes);
    cursor_varint(bytes); // code alignment
    cursor_varint(bytes); // data alignment
    description->return_column = version == 1 ? cursor_number(bytes, 1) : cursor_varint(bytes);
    description->is_augmented = *augmentation == 'z';
    if (bytes->broken || (version != 1 && version != 3))
        return false;
    return description->is_augmented ? parse_augmentation(description, augmentation + 1)
                                     : !*augmentation;
}

static bool describe(ElfFile *file, uint64_t entry, Description *description, Fde *fde) {
    if (!read_entry(file, entry, &description->fde))
        return false;
    Cursor *bytes = &description->fde.rest;
    int32_t back_to_cie = (int32_t)cursor_number(bytes, 4);
    if (!back_to_cie ||
        !read_entry(file, description->fde.address - (uint64_t)back_to_cie, &description->cie) ||
        !parse_cie(description))
        return false;
    fde->entry = entry;
    fde->start = read_pointer(&description->fde, description->encoding);
    fde->end = fde->start + read_pointer(&description->fde, description->encoding & 0x0f);
    if (description->is_augmented)
        cursor_take(bytes, cursor_varint(bytes));
    return !bytes->broken && fde->start < fde->end;
}

static bool read_fde(ElfFile *file, uint64_t entry, Fde *fde) {
    g_auto(Description) description = {0};
    return describe(file, entry, &description, fde);
}

static int compare_starts(const void *left, const void *right) {
    const Fde *a = left, *b = right;
    return (a->start > b->start) - (a->start < b->start);
}

// Static executables usually lack the index.
static void scan_section(EhFrame *table) {
    GElf_Shdr section = elf_file_section(table->file, ".eh_frame").header;
    table->scanned = g_array_new(false, false, sizeof(Fde));
    uint32_t length;
    for (uint64_t at = 0; at < section.sh_size; at += sizeof length + length) {
        Fde fde;
        if (!elf_file_read(table->file, section.sh_addr + at, &length, sizeof length))
            break;
        if (read_fde(table->file, section.sh_addr + at, &fde))
            g_array_append_val(table->scanned, fde);
    }
    g_array_sort(table->scanned, compare_starts);
    table->count = table->scanned->len;
}

static void open_index(EhFrame *table) {
    static const uint8_t usual_form[] = {1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
                                         DW_EH_PE_datarel | DW_EH_PE_sdata4};
    ElfFile *file = table->file;
    if (table->is_open)
        return;
    table->is_open = true;
    table->index = file->eh_frame_index.p_vaddr;
    uint32_t header[INDEX_HEADER_BYTES / 4];
    if (table->index && elf_file_read(file, table->index, header, sizeof header) &&
        !memcmp(header, usual_form, sizeof usual_form))
        table->count = header[2];
    else
        scan_section(table);
}

EhFrame *eh_frame_new(ElfFile *file) {
    EhFrame *table = g_new0(EhFrame, 1);
    table->file = file;
    return table;
}

void eh_frame_free(EhFrame *table) {
    if (!table)
        return;
    g_clear_pointer(&table->scanned, g_array_unref);
    g_free(table);
}

void eh_frame_preload(EhFrame *table) {
    GElf_Shdr section = elf_file_section(table->file, ".eh_frame").header;
    const GElf_Phdr *index = &table->file->eh_frame_index;
    elf_file_preload(table->file, index->p_vaddr, index->p_filesz);
    elf_file_preload(table->file, section.sh_addr, section.sh_size);
}

// Its `end` may be unset.
static Fde row_at(EhFrame *table, uint32_t number) {
    if (table->scanned)
        return g_array_index(table->scanned, Fde, number);
    int32_t row[2] = {0};
    elf_file_read(table->file, table->index + INDEX_HEADER_BYTES + number * sizeof row, row,
                  sizeof row);
    return (Fde){.start = table->index + row[0], .entry = table->index + row[1]};
}

bool eh_frame_find(EhFrame *table, uint64_t address, Fde *fde) {
    open_index(table);
    uint32_t next = FIRST_WHERE(i, 0, table->count, row_at(table, i).start > address);
    return next && read_fde(table->file, row_at(table, next - 1).entry, fde) &&
           fde->start <= address && address < fde->end;
}

// What signal frames, PLTs and realigned stacks need, and no more.
static bool is_harmless_expression(Cursor bytes) {
    static const uint8_t plain[] = {DW_OP_deref, DW_OP_and,  DW_OP_ge,
                                    DW_OP_shl,   DW_OP_plus, DW_OP_minus};
    while (cursor_has_more(&bytes)) {
        int operation = (int)cursor_number(&bytes, 1);
        if (operation == DW_OP_plus_uconst ||
            (operation >= DW_OP_breg0 && operation <= DW_OP_breg0 + RETURN_ADDRESS_COLUMN))
            cursor_varint(&bytes);
        else if ((operation < DW_OP_lit0 || operation > DW_OP_lit31) &&
                 !memchr(plain, operation, sizeof plain))
            return false;
    }
    return !bytes.broken;
}

// One letter per operand: a width in bytes, n for a LEB128, r for a register, e for an expression.
static const char *operands_of(uint8_t instruction) {
    static const char *const operands[0x40] = {
        [DW_CFA_nop] = "",
        [DW_CFA_advance_loc1] = "1",
        [DW_CFA_advance_loc2] = "2",
        [DW_CFA_advance_loc4] = "4",
        [DW_CFA_offset_extended] = "rn",
        [DW_CFA_restore_extended] = "r",
        [DW_CFA_undefined] = "r",
        [DW_CFA_same_value] = "r",
        [DW_CFA_register] = "rr",
        [DW_CFA_remember_state] = "",
        [DW_CFA_restore_state] = "",
        [DW_CFA_def_cfa] = "rn",
        [DW_CFA_def_cfa_register] = "r",
        [DW_CFA_def_cfa_offset] = "n",
        [DW_CFA_def_cfa_expression] = "e",
        [DW_CFA_expression] = "re",
        [DW_CFA_offset_extended_sf] = "rn",
        [DW_CFA_def_cfa_sf] = "rn",
        [DW_CFA_def_cfa_offset_sf] = "n",
        [DW_CFA_val_expression] = "re",
        [DW_CFA_GNU_args_size] = "n",
    };
    if (instruction < G_N_ELEMENTS(operands))
        return operands[instruction];
    return (instruction & 0xc0) == DW_CFA_offset ? "n" : "";
}

static bool is_harmless_operand(Cursor *bytes, char kind) {
    if (g_ascii_isdigit(kind))
        return !cursor_split(bytes, kind - '0').broken;
    uint64_t number = cursor_varint(bytes);
    if (kind == 'e')
        return is_harmless_expression(cursor_split(bytes, number));
    return kind != 'r' || number <= RETURN_ADDRESS_COLUMN;
}

static bool is_harmless_program(Cursor bytes) {
    while (cursor_has_more(&bytes)) {
        const char *operands = operands_of(cursor_number(&bytes, 1));
        if (!operands)
            return false;
        for (; *operands; operands++)
            if (!is_harmless_operand(&bytes, *operands))
                return false;
    }
    return !bytes.broken;
}

// An offset without a register would be taken for the address of an expression.
static bool defines_frame_first(const Description *description) {
    Cursor first = description->cie.rest;
    uint64_t instruction = cursor_number(&first, 1);
    if (instruction == DW_CFA_nop) {
        first = description->fde.rest;
        instruction = cursor_number(&first, 1);
    }
    return instruction == DW_CFA_def_cfa || instruction == DW_CFA_def_cfa_expression;
}

bool eh_frame_is_harmless(EhFrame *table, const Fde *fde) {
    g_auto(Description) description = {0};
    return describe(table->file, fde->entry, &description, &(Fde){0}) &&
           description.return_column == RETURN_ADDRESS_COLUMN &&
           defines_frame_first(&description) && is_harmless_program(description.cie.rest) &&
           is_harmless_program(description.fde.rest);
}

// A mapping's file offset does not say which segment it is: lld packs several into one page of the
// file. Its virtual address does, once the load bias is known. A loader first maps the image's
// whole span, which fixes the bias, and then lays the segments over that; in /proc/PID/maps the
// first segment stands alone. Every later mapping takes the bias of the piece that it covers or
// follows, if the file's layout agrees. What fits none of this is a file that the program mapped to
// read it.
#include "src/record/namer_state.h"

typedef struct {
    const ElfFile *file;
    uint64_t page_size;
} Layout;

static const GElf_Phdr *segment(const Layout *layout, unsigned index) {
    return &g_array_index(layout->file->segments, GElf_Phdr, index);
}

static uint64_t page_start(const Layout *layout, uint64_t address) {
    return address & -layout->page_size;
}

static uint64_t page_end(const Layout *layout, uint64_t address) {
    return page_start(layout, address + layout->page_size - 1);
}

static bool layout_of(const Namer *namer, uint32_t file, Layout *layout) {
    const Image *image = namer_image(namer, file);
    *layout = (Layout){image ? module_file(image->module) : NULL, namer->page_size};
    return image && layout->file->segments->len;
}

// The last segment that starts at or below the page, if the page is within the image.
static const GElf_Phdr *segment_of_page(const Layout *layout, uint64_t page) {
    unsigned count = layout->file->segments->len;
    const GElf_Phdr *last = segment(layout, count - 1);
    if (page >= last->p_vaddr + last->p_memsz)
        return NULL;
    while (count && page_start(layout, segment(layout, count - 1)->p_vaddr) > page)
        count--;
    return count ? segment(layout, count - 1) : NULL;
}

static uint64_t offset_in(const GElf_Phdr *within, uint64_t address) {
    return address - within->p_vaddr + within->p_offset;
}

static Space space_of(const GElf_Phdr *within) {
    return within->p_flags & PF_X ? SPACE_TEXT : within->p_flags & PF_W ? SPACE_DATA : SPACE_RODATA;
}

// SPACE_FILE if the mapping cannot be part of the image at this bias.
static Space space_at_bias(const Layout *layout, const Mapping *mapping, uint64_t bias) {
    uint64_t page = mapping->start - bias;
    const GElf_Phdr *within = segment_of_page(layout, page);
    if (!within)
        return SPACE_FILE;
    if (page >= within->p_vaddr + within->p_memsz) // a gap, left over from the first mapping
        return mapping->offset == offset_in(segment(layout, 0), page) ? SPACE_RODATA : SPACE_FILE;
    return mapping->offset == offset_in(within, page) ? space_of(within) : SPACE_FILE;
}

static uint64_t bias_if_in(const GElf_Phdr *within, const Mapping *mapping) {
    return mapping->start - (mapping->offset - within->p_offset + within->p_vaddr);
}

// Whether it is mapped as the first segment would be, up to this ELF address.
static bool is_first_up_to(const Layout *layout, const Mapping *mapping, uint64_t end) {
    const GElf_Phdr *first = segment(layout, 0);
    return mapping->offset == page_start(layout, first->p_offset) &&
           !(mapping->traits & MAPPING_WRITE) == !(first->p_flags & PF_W) &&
           mapping->end - bias_if_in(first, mapping) == page_end(layout, end);
}

static const Mapping *mapping_of(const NamedProcess *process, const Piece *piece) {
    return tables_mapping(process->namer->tables, piece ? piece->mapping : 0);
}

static bool takes_bias(const Layout *layout, Mapping *mapping, uint64_t bias) {
    if (space_at_bias(layout, mapping, bias) == SPACE_FILE)
        return false;
    mapping->bias = bias;
    return true;
}

static bool follows(const Layout *layout, Mapping *mapping, const Mapping *neighbour) {
    return neighbour->image == mapping->file && takes_bias(layout, mapping, neighbour->bias);
}

// Code is worth naming even away from the rest of its image: V8 maps its builtins a second time.
static bool is_lone_code(const Layout *layout, Mapping *mapping) {
    for (unsigned i = 0; mapping->traits & MAPPING_EXEC && i < layout->file->segments->len; i++) {
        uint64_t bias = bias_if_in(segment(layout, i), mapping);
        if (space_at_bias(layout, mapping, bias) == SPACE_TEXT)
            return takes_bias(layout, mapping, bias);
    }
    return false;
}

static bool find_bias(NamedProcess *process, const Layout *layout, Mapping *mapping) {
    if (layout->file->header.e_type == ET_EXEC)
        return takes_bias(layout, mapping, 0) || is_lone_code(layout, mapping);
    const GElf_Phdr *first = segment(layout, 0);
    const GElf_Phdr *last = segment(layout, layout->file->segments->len - 1);
    if (is_first_up_to(layout, mapping, last->p_vaddr + last->p_memsz))
        return takes_bias(layout, mapping, bias_if_in(first, mapping));
    const Piece *covered = address_space_find(process->space, mapping->start);
    const Piece *below = address_space_below(process->space, mapping->start);
    if (follows(layout, mapping, mapping_of(process, covered)) ||
        follows(layout, mapping, mapping_of(process, below)))
        return true;
    if (is_first_up_to(layout, mapping, first->p_vaddr + first->p_filesz))
        return takes_bias(layout, mapping, bias_if_in(first, mapping));
    return is_lone_code(layout, mapping);
}

static bool is_bss_of(const Namer *namer, Mapping *mapping, const Mapping *neighbour) {
    Layout layout;
    if (!layout_of(namer, neighbour->image, &layout))
        return false;
    uint64_t page = mapping->start - neighbour->bias;
    const GElf_Phdr *within = segment_of_page(&layout, page);
    if (!within || page >= within->p_vaddr + within->p_memsz)
        return false;
    uint64_t start = within->p_filesz ? page_end(&layout, within->p_vaddr + within->p_filesz)
                                      : page_start(&layout, within->p_vaddr);
    // A bss begins at its start, unless mprotect has split it.
    if (page < start || (page > start && neighbour->file))
        return false;
    mapping->image = neighbour->image;
    mapping->bias = neighbour->bias;
    mapping->offset = offset_in(within, page);
    uint64_t size = page_end(&layout, within->p_vaddr + within->p_memsz) - page;
    if (size && size < mapping->end - mapping->start)
        mapping->end = mapping->start + size;
    return true;
}

static Space place_anonymous(NamedProcess *process, Mapping *mapping) {
    const Piece *below = address_space_below(process->space, mapping->start);
    const Piece *covered = address_space_find(process->space, mapping->start);
    if (is_bss_of(process->namer, mapping, mapping_of(process, below)) ||
        is_bss_of(process->namer, mapping, mapping_of(process, covered)))
        return SPACE_BSS;
    if (mapping->traits & MAPPING_EXEC && mapping->traits & MAPPING_WRITE)
        namer_jit_begin(process);
    return SPACE_ANON;
}

Space namer_place(NamedProcess *process, Mapping *mapping) {
    if (!mapping->file)
        return place_anonymous(process, mapping);
    Layout layout;
    if (!layout_of(process->namer, mapping->file, &layout) || !find_bias(process, &layout, mapping))
        return SPACE_FILE;
    mapping->image = mapping->file;
    return space_at_bias(&layout, mapping, mapping->bias);
}

// The names that a program gives to ranges of its addresses. They lie over the address space
// rather than in it, so the kernel's news of a grown or protected mapping cannot wipe them out.
#include "src/record/scene/state.h"

void on_label(Scene *scene, const LabelEvent *label) {
    Tracee *process = find_process(scene, (pid_t)label->event.pid);
    if (!process || !process->row)
        return;
    if (!process->labels)
        process->labels = address_space_new();
    address_space_set(process->labels, label->start, label->end,
                      tables_intern_string(scene->tables, label->name));
}

void labels_remove(Tracee *process, uint64_t start, uint64_t end) {
    if (process->labels)
        address_space_set(process->labels, start, end, 0);
}

static uint32_t apply(Scene *scene, const Tracee *process, uint32_t id, const Piece *label) {
    const Mapping *whole = scene_mapping(scene, id);
    uint64_t first_page = page_start(scene, label->start);
    Mapping part = part_of(scene, id, MAX(whole->start, first_page),
                           MIN(whole->end, page_end(scene, label->end)));
    if (!part.file && !part.image)
        part.offset = part.start - first_page;
    part.process = process->row;
    part.region = tables_intern(scene->tables, TABLE_REGIONS,
                                &(Region){label->mapping, mapping_space(scene, id)});
    return tables_intern(scene->tables, TABLE_MAPPINGS, &part);
}

uint32_t labelled_address(Scene *scene, Tracee *process, uint32_t mapping, uint64_t address) {
    const Piece *label = process->labels ? address_space_find(process->labels, address) : NULL;
    return label ? apply(scene, process, mapping, label) : mapping;
}

uint32_t labelled_page(Scene *scene, uint32_t process_row, uint32_t mapping, uint64_t page) {
    const Tracee *process =
        find_process(scene, (pid_t)tables_process(scene->tables, process_row)->pid);
    if (!process || process->row != process_row || !process->labels)
        return mapping;
    const Piece *label = address_space_from(process->labels, page);
    return label && label->start < page_end(scene, page + 1) ? apply(scene, process, mapping, label)
                                                             : mapping;
}

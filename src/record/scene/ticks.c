// Turns a tick of the CPU clock into a record.
#include "src/record/scene/state.h"

void on_tick(Scene *scene, const SampleEvent *tick) {
    Thread *thread = thread_of(scene, &tick->event);
    if (!is_recorded(thread))
        return;
    scene->counts.ticks++;
    bool in_kernel = tick->event.detail & SAMPLE_IN_KERNEL;
    thread->has_run |= !in_kernel;
    NamedStack named = name_stack(scene, thread, tick);
    uint32_t flags = EVENT_SAMPLE | (in_kernel ? FLAG_KERN : 0) |
                     (named.scavenger || thread->is_scavenger ? FLAG_SCAV : 0);
    const Piece *piece = address_space_find(thread->process->space, tick->address);
    Record record = record_make(scene->now, tick->address, flags, thread->row, named.stack,
                                piece ? piece->mapping : 0);
    record_set_duration(&record, tables_info(scene->tables)->tick_period);
    store_add(scene->store, record);
}

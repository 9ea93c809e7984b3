// Puts the stack of a fault or a sample under the instrumented call that took it.
#include "src/record/scene/call_stack.h"

// The unwound frames that lie within the call, then the call and its callers.
static uint32_t graft(Tables *tables, uint32_t stack, const Call *call, StringId caller_host) {
    Stack row = *tables_stack(tables, stack);
    g_autoptr(GArray) within = g_array_new(false, false, sizeof(Frame));
    Frame own = *tables_frame(tables, call->frame), host = {0};
    StringId name = 0;
    for (uint32_t id = row.frame; id; id = host.outer) {
        host = *tables_frame(tables, id);
        name = tables_function(tables, host.function)->name;
        // The call's own frame is gone once it has jumped to the exit hook.
        if (name == call->host || (within->len && name == caller_host))
            break;
        g_array_append_val(within, host);
    }
    const Function *function = tables_function(tables, own.function);
    row.frame = call->frame;
    if (name == call->host && function->name == name) {
        host.outer = own.outer;
        row.frame = tables_intern(tables, TABLE_FRAMES, &host);
    } else if (!within->len) { // the instruction is an inlined copy's, and keeps its address
        row.bias = tables_stack_pc(tables, stack) - function->address;
    }
    for (unsigned i = within->len; i--;) {
        g_array_index(within, Frame, i).outer = row.frame;
        row.frame = tables_intern(tables, TABLE_FRAMES, &g_array_index(within, Frame, i));
    }
    return tables_intern(tables, TABLE_STACKS, &row);
}

uint32_t stack_within_calls(Scene *scene, const Thread *thread, uint32_t stack, uint64_t sp) {
    if (is_abandoned(thread, top_of(thread->calls), sp) && top_of(thread->calls)->is_exact)
        leave_abandoned(scene, thread, sp);
    const Call *call = top_of(thread->calls);
    if (!call)
        return stack;
    uint32_t *grafted = idmap_claim(&scene->grafts, (uint64_t)call->stack << 32 | stack);
    if (*grafted == IDMAP_NONE)
        *grafted = graft(scene->tables, stack, call,
                         thread->calls->depth > 1 ? call[-1].host : call->host);
    return *grafted;
}

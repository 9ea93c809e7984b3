// Keeps each thread's stack of instrumented calls, and makes records of their entries and exits.
//
// longjmp, and exceptions in code from clang, leave functions without calling their exit hooks. So
// each call remembers the base of its frame, which the unwind tables give. Once the stack pointer
// is seen above that base, the call is over, and gets its exit then. An inlined function shares its
// host's frame: an entry with the same base lies within the call before it, unless it comes from
// another host, or from the very same place.
#include "src/record/scene/call_stack.h"

// How far down the stack an exit looks for its call.
enum { EXIT_REACH = 64 };

typedef struct {
    uint64_t address;
    NamedEntry named;
    uint32_t mapping;
    uint32_t outer, frame, stack; // its latest caller's frame, and its own within that
} CallSite;

struct CallSites {
    uint64_t epoch;
    IdMap ids;
    GArray *all;
};

void call_sites_free(CallSites *sites) {
    if (!sites)
        return;
    idmap_clear(&sites->ids);
    g_array_unref(sites->all);
    g_free(sites);
}

void call_stack_free(CallStack *stack) {
    if (stack)
        g_free(stack->calls);
    g_free(stack);
}

static inline void leave(Scene *scene, const Thread *thread) {
    const Call *call = &thread->calls->calls[--thread->calls->depth];
    Record record = record_of(scene, thread, call, EVENT_EXIT);
    record_set_duration(&record, scene->now - call->entered);
    if (is_recorded(thread))
        store_add(scene->store, record);
}

void leave_all_calls(Scene *scene, const Thread *thread) {
    while (top_of(thread->calls))
        leave(scene, thread);
}

// A function that calls setjmp is never inlined, so a jump also ends what was inlined in its
// target.
void leave_abandoned(Scene *scene, const Thread *thread, uint64_t sp) {
    const CallStack *stack = thread->calls;
    while (is_abandoned(thread, top_of(stack), sp))
        leave(scene, thread);
    while (stack->depth > 1 && top_of(stack)->base == top_of(stack)[-1].base)
        leave(scene, thread);
}

static inline bool is_from(const Call *call, const Step *step) {
    return call->address == step->function && call->site == (uint32_t)step->site;
}

static void leave_replaced(Scene *scene, const Thread *thread, uint64_t base, StringId host,
                           const Step *entry) {
    const CallStack *stack = thread->calls;
    uint32_t kept = stack->depth;
    for (uint32_t at = kept; at && stack->calls[at - 1].base == base; at--)
        if (stack->calls[at - 1].host != host || is_from(&stack->calls[at - 1], entry))
            kept = at - 1;
    if (kept == stack->depth)
        return;
    while (stack->depth > kept)
        leave(scene, thread);
    if (kept && top_of(stack)->base != base)
        leave_abandoned(scene, thread, base - 1);
}

static CallSites *sites_of(Tracee *process) {
    if (!process->sites) {
        process->sites = g_new0(CallSites, 1);
        process->sites->all = g_array_new(false, false, sizeof(CallSite));
    }
    if (process->sites->epoch != namer_epoch(process->named)) {
        process->sites->epoch = namer_epoch(process->named);
        idmap_clear(&process->sites->ids);
        g_array_set_size(process->sites->all, 0);
    }
    return process->sites;
}

static inline CallSite *find_site(Tracee *process, const Step *step) {
    CallSites *sites = process->sites;
    uint64_t place = step->site == STEP_FAR ? 0 : step->function + step->site;
    for (uint64_t key = step->function + step->site;; key += UINT64_C(1) << 56) {
        uint32_t id = idmap_number(&sites->ids, key);
        if (G_UNLIKELY(id == sites->all->len)) {
            const Piece *piece = address_space_find(process->space, step->function);
            CallSite site = {step->function, namer_entry(process->named, step->function, place),
                             piece ? piece->mapping : 0};
            g_array_append_val(sites->all, site);
        }
        if (G_LIKELY(g_array_index(sites->all, CallSite, id).address == step->function))
            return &g_array_index(sites->all, CallSite, id);
    }
}

static void place_in_tree(Scene *scene, CallSite *site, uint32_t outer) {
    uint64_t key = (uint64_t)outer << 32 | site->named.function;
    uint32_t *stack = idmap_claim(&scene->call_stacks, key);
    if (*stack == IDMAP_NONE || tables_stack(scene->tables, *stack)->bias != site->named.bias) {
        uint32_t frame =
            tables_intern(scene->tables, TABLE_FRAMES, &(Frame){outer, site->named.function});
        *stack = tables_intern(scene->tables, TABLE_STACKS, &(Stack){frame, site->named.bias});
    }
    site->outer = outer;
    site->stack = *stack;
    site->frame = tables_stack(scene->tables, *stack)->frame;
}

static inline uint64_t base_of(const Call *call, const Step *step) {
    return step->sp + (call->is_from_bp ? step->bp : 0) + call->to_base;
}

// Ends the calls that the step shows to be over, and describes its own just above the stack's top.
static G_NO_INLINE void prepare_call(Scene *scene, const Thread *thread, const Step *step) {
    CallStack *stack = thread->calls;
    CallSite *site = find_site(thread->process, step);
    Call call = {
        .address = step->function,
        .site = (uint32_t)step->site,
        .mapping = site->mapping,
        .host = site->named.host,
        .to_base = site->named.to_base,
        .is_from_bp = site->named.is_from_bp,
        .is_exact = site->named.is_exact,
    };
    call.base = base_of(&call, step);
    if (is_abandoned(thread, top_of(stack), call.base - 1))
        leave_abandoned(scene, thread, call.base - 1);
    if (stack->depth && top_of(stack)->base == call.base)
        leave_replaced(scene, thread, call.base, call.host, step);
    call.outer = stack->depth ? top_of(stack)->frame : 0;
    if (!site->stack || site->outer != call.outer)
        place_in_tree(scene, site, call.outer);
    call.frame = site->frame;
    call.stack = site->stack;
    if (stack->depth == stack->room)
        stack->calls = g_renew(Call, stack->calls, stack->room = 2 * stack->room + 16);
    stack->calls[stack->depth] = call;
    stack->known = MAX(stack->known, stack->depth + 1);
}

// In a loop or a recursion, a call is like the last one at its depth, and needs no look-up.
static inline bool comes_again(const CallStack *stack, const Step *step) {
    if (!stack->depth || stack->depth >= stack->known)
        return false;
    const Call *last = &stack->calls[stack->depth], *caller = last - 1;
    return is_from(last, step) && last->outer == caller->frame &&
           base_of(last, step) < caller->base;
}

static inline void on_entry(Scene *scene, const Thread *thread, const Step *step) {
    CallStack *stack = thread->calls;
    if (!comes_again(stack, step))
        prepare_call(scene, thread, step);
    Call *call = &stack->calls[stack->depth++];
    call->base = base_of(call, step);
    call->entered = scene->now;
    if (is_recorded(thread))
        store_add(scene->store, record_of(scene, thread, call, EVENT_ENTER));
}

static inline void on_return_of(Scene *scene, const Thread *thread, const Step *step) {
    const CallStack *stack = thread->calls;
    while (is_abandoned(thread, top_of(stack), step->sp) &&
           (top_of(stack)->is_exact || top_of(stack)->address != step->function))
        leave(scene, thread);
    for (uint32_t at = stack->depth; at && stack->depth - at < EXIT_REACH; at--) {
        if (stack->calls[at - 1].address == step->function) {
            while (stack->depth >= at)
                leave(scene, thread);
            return;
        }
    }
}

static void take_run(Scene *scene, const StepRun *run) {
    Thread *thread = thread_of(scene, &(Event){.pid = run->pid, .tid = run->tid});
    if (!thread->calls)
        thread->calls = g_new0(CallStack, 1);
    uint64_t epoch = sites_of(thread->process)->epoch;
    if (thread->calls->epoch != epoch) {
        thread->calls->epoch = epoch;
        for (uint32_t i = 0; i < thread->calls->known; i++)
            thread->calls->calls[i].outer = UINT32_MAX;
    }
    thread->calls->is_asleep = false;
    const TickLine line = run->line;
    for (const Step *step = run->steps; step < run->end; step++) {
        scene_move_to(scene, time_of_ticks(&line, step->ticks));
        if (step->site == STEP_EXIT) {
            on_return_of(scene, thread, step);
        } else if (step->site >= STEP_FAR) {
            on_entry(scene, thread, step);
        } else {
            thread->calls->is_waiting = step->site == STEP_WAIT;
            record_call_state(scene, thread);
        }
    }
}

void take_steps(Scene *scene, const Event *next) {
    const Thread *recent;
    for (StepRun run; step_log_next(scene->steps, next->time, &run);) {
        if (((recent = scene->recent_thread) && recent->process->pid == (pid_t)run.pid) ||
            find_process(scene, (pid_t)run.pid))
            take_run(scene, &run);
        else
            scene_note(scene, NOTE_INCOMPLETE, 0,
                       "Calls were left out that came from another PID namespace");
    }
    if (next->type == SAW_EXIT || next->type == SAW_EXEC)
        step_log_forget(scene->steps, next->pid, next->type == SAW_EXIT ? next->tid : 0);
}

void inherit_calls(const Scene *scene, Thread *child, const Thread *parent) {
    if (!top_of(parent->calls))
        return;
    uint32_t depth = parent->calls->depth;
    child->calls = g_new(CallStack, 1);
    *child->calls =
        (CallStack){g_memdup2(parent->calls->calls, depth * sizeof(Call)), depth, depth};
    for (uint32_t i = 0; i < depth; i++)
        child->calls->calls[i].entered = scene->now;
}

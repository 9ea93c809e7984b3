// The system calls that change an address space without a perf record, through their tracepoints.
// Those that take memory away are seen on entry, before another thread can map it again.
#include "src/record/cpu.h"
#include "src/record/source/perf_rings.h"

#include <fcntl.h>
#include <linux/io_uring.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { RING_SIZE = 1 << 20, CREATOR_STACK_SIZE = 512 };

#define CALL(name) "id == " G_STRINGIFY(SYS_##name)
#define ENTRIES CALL(munmap) " || " CALL(mremap) " || " CALL(madvise)
#define RETURNS CALL(mmap) " || " CALL(mremap) " || " CALL(brk)

// Both tracepoints' records start so; an entry has arguments in place of the result.
typedef struct __attribute__((packed)) {
    uint16_t tracepoint;
    uint8_t flags, preemption;
    int32_t pid;
    int64_t number, result;
} RawCall;

static void read_call(void *entry_id, const PerfSample *sample, Queue *queue, Pressure pressure) {
    const RawCall *raw = sample->raw;
    if (!sample->is_native) // the numbers mean other calls
        return;
    size_t stack_size = pressure ? 0 : sample->stack_size;
    Event head = sample->event;
    head.type = raw->tracepoint == GPOINTER_TO_UINT(entry_id) ? SAW_CALL : SAW_RETURN;
    head.size = sizeof(CallEvent) + stack_size;
    CallEvent *event = queue_add(queue, head);
    event->number = raw->number;
    event->result = head.type == SAW_RETURN ? raw->result : 0;
    event->registers = sampled_registers(sample->registers, sample->register_mask);
    sampled_arguments(sample->registers, sample->register_mask, event->arguments);
    if (stack_size)
        memcpy(event->stack, sample->stack, stack_size);
}

static void read_other(G_GNUC_UNUSED void *state, const struct perf_event_header *record,
                       Event stamp, Queue *queue) {
    queue_add_loss(queue, record, stamp);
}

// Where tracefs is not mounted, a mount that is attached nowhere leaves the system as it was.
static int open_tracefs(void) {
    if (!access("/sys/kernel/tracing/events", X_OK))
        return open("/sys/kernel/tracing", O_PATH | O_CLOEXEC);
    int context = fsopen("tracefs", FSOPEN_CLOEXEC);
    if (context < 0)
        return -1;
    int root = fsconfig(context, FSCONFIG_CMD_CREATE, NULL, NULL, 0)
                   ? -1
                   : fsmount(context, FSMOUNT_CLOEXEC, MOUNT_ATTR_RDONLY);
    close(context);
    return root;
}

static uint64_t tracepoint_id(int tracefs, const char *name) {
    g_autofree char *path =
        g_strdup_printf("/proc/self/fd/%d/events/raw_syscalls/%s/id", tracefs, name);
    g_autofree char *text = NULL;
    return g_file_get_contents(path, &text, NULL, NULL) ? g_ascii_strtoull(text, NULL, 10) : 0;
}

static PerfEvent tracepoint(uint64_t id, const char *filter, uint32_t stack_size) {
    return (PerfEvent){
        {.type = PERF_TYPE_TRACEPOINT,
         .config = id,
         .sample_type = PERF_SAMPLE_RAW | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
         .sample_regs_user = FRAME_REGISTERS | ARGUMENT_REGISTERS,
         .sample_stack_user = stack_size},
        filter};
}

static bool find_tracepoints(uint64_t *entry, uint64_t *exit, GError **error) {
    int tracefs = open_tracefs();
    if (tracefs < 0)
        return fail_errno(error, "tracefs needs sudo");
    *entry = tracepoint_id(tracefs, "sys_enter");
    *exit = tracepoint_id(tracefs, "sys_exit");
    close(tracefs);
    return (*entry && *exit) || fail(error, "the kernel's system-call tracepoints cannot be read");
}

bool call_source_is_available(void) {
    uint64_t entry, exit;
    return find_tracepoints(&entry, &exit, NULL);
}

static bool open_calls(Source *source, const Target *target, GError **error) {
    uint64_t entry = 0, exit = 0;
    if (!find_tracepoints(&entry, &exit, error))
        return false;
    PerfEvent events[] = {tracepoint(entry, ENTRIES, 0),
                          tracepoint(exit, RETURNS, target->stacks ? CREATOR_STACK_SIZE : 0)};
    PerfReader reader = {read_call, read_other, GUINT_TO_POINTER(entry),
                         perf_ring_budget(0.1, RING_SIZE)};
    source->traits = TRAIT_EXACT_MAPS;
    return (source->rings = perf_rings_open(target, events, G_N_ELEMENTS(events), &reader, error));
}

// Closing a tracepoint's last event takes the kernel a tenth of a second. An io_uring is taken
// apart in the background, with the files that it holds, so one holds the events until we have
// exited.
static void close_calls(Source *source) {
    if (!source->rings)
        return;
    perf_rings_enable(source->rings, false);
    int events[] = {perf_rings_fd(source->rings, 0), perf_rings_fd(source->rings, 1)};
    long holder = syscall(SYS_io_uring_setup, 1, &(struct io_uring_params){0});
    syscall(SYS_io_uring_register, holder, IORING_REGISTER_FILES, events, G_N_ELEMENTS(events));
}

const SourceType call_source = {.name = "tracepoints", .open = open_calls, .close = close_calls};

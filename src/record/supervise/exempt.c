#include "src/record/supervise/exempt.h"

#include "src/record/supervise/inject.h"
#include "src/record/supervise/notify.h"

#include <elf.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/xattr.h>

enum {
    PARKING_NS = 2000000000, // how long a debugger waits for its target to be let go
    DIRECT_ALIGNMENT = 4096,
    MOST_STRING_BYTES = 16 << 20,
};

static void let_go(Thread *thread, const char *why) {
    if (!thread->leaving)
        notify_note(thread, NOTE_UNWATCHED, "was let go, with what it starts, because %s", why);
    thread_let_process_go(thread);
}

// A FUSE server may be one of our tracees, and would wait for us while we waited for it.
static bool is_on_fuse(pid_t tid, const struct statx *file) {
    if (file->stx_dev_major)
        return false;
    g_autofree char *mounts = proc_read(tid, "mountinfo", NULL);
    g_autofree char *pattern = g_strdup_printf("^\\d+ \\d+ 0:%u .* - fuse", file->stx_dev_minor);
    return mounts && g_regex_match_simple(pattern, mounts, G_REGEX_MULTILINE | G_REGEX_RAW, 0);
}

static bool describe(const char *path, struct statx *file) {
    return !statx(AT_FDCWD, path, AT_STATX_DONT_SYNC, STATX_BASIC_STATS, file);
}

// The kernel withholds an executable's privileges if its tracer lacks CAP_SYS_PTRACE.
static bool we_cost_privileges(void) {
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct ours[_LINUX_CAPABILITY_U32S_3] = {0};
    syscall(SYS_capget, &header, ours);
    return !(ours[0].effective & CAP_TO_MASK(CAP_SYS_PTRACE));
}

static bool is_privileged(pid_t tid, const char *path) {
    struct statx file;
    return describe(path, &file) && S_ISREG(file.stx_mode) &&
           ((file.stx_mode & S_ISUID && file.stx_uid != geteuid()) ||
            (file.stx_mode & S_ISGID && file.stx_gid != getegid()) ||
            (!is_on_fuse(tid, &file) && getxattr(path, "security.capability", NULL, 0) > 0));
}

// The name by which we reach the file that the thread names at `address`, or NULL.
static char *path_for_us(pid_t tid, int folder, uint64_t address) {
    g_autofree char *path = task_read_path(tid, address);
    if (!path)
        return NULL;
    if (path[0] != '/' && folder != AT_FDCWD)
        return g_strdup_printf("/proc/%d/fd/%d%s%s", tid, folder, *path ? "/" : "", path);
    return g_strdup_printf("/proc/%d/%s/%s", tid, path[0] == '/' ? "root" : "cwd", path);
}

static char *path_to_be_executed(pid_t tid, const Call *call) {
    if (call->number == SYS_execveat)
        return path_for_us(tid, (int)call->arguments[0], call->arguments[1]);
    return call->number == SYS_execve ? path_for_us(tid, AT_FDCWD, call->arguments[0]) : NULL;
}

bool exec_would_lose_privilege(pid_t tid, const Call *call) {
    g_autofree char *path = we_cost_privileges() ? path_to_be_executed(tid, call) : NULL;
    return path && is_privileged(tid, path) && !access(path, X_OK);
}

static void let_privileged_go(Thread *thread, const char *path) {
    g_autofree char *name = g_path_get_basename(path ? path : "a program");
    g_autofree char *why = g_strdup_printf("%s would lose its privileges under a tracer", name);
    let_go(thread, why);
}

void exempt_before_exec(Thread *thread, const Call *call) {
    if (!exec_would_lose_privilege(thread->tid, call))
        return;
    g_autofree char *path = path_to_be_executed(thread->tid, call);
    let_privileged_go(thread, path);
}

// The path that was given to execve, which names the process, unless that was a script's.
static uint64_t path_to_execute(const Thread *thread, const char *link, const char *target) {
    uint64_t given = thread_auxiliary(thread, AT_EXECFN);
    g_autofree char *ours = path_for_us(thread->tid, AT_FDCWD, given);
    struct statx named, running;
    if (ours && describe(ours, &named) && describe(link, &running) &&
        named.stx_ino == running.stx_ino)
        return given;
    uint64_t below_stack = thread->memory->first_sp - strlen(target) - 1;
    return thread_write(thread, below_stack, target, strlen(target) + 1) ? below_stack : 0;
}

// For an execve whose entry we did not see. The program has yet to run an instruction.
static void execute_again(Thread *thread, const char *link) {
    g_autofree char *target = g_file_read_link(link, NULL);
    uint64_t sp = thread->memory->first_sp, count;
    Injection injection;
    if (!target || !thread_read(thread, sp, &count, sizeof count))
        return;
    uint64_t path = path_to_execute(thread, link, target), arguments = sp + sizeof count;
    if (inject_begin(&injection, thread))
        inject_exec(&injection, path, arguments, arguments + (count + 1) * sizeof count);
    let_privileged_go(thread, target);
}

void exempt_after_exec(Thread *thread) {
    g_autofree char *link = g_strdup_printf("/proc/%d/exe", thread->tid);
    Machine machine;
    if (!machine_get(thread->tid, &machine))
        return;
    thread->memory->first_sp = machine_registers(&machine).sp;
    if (!machine_is_64_bit(&machine))
        let_go(thread, "it is a 32-bit program");
    else if (we_cost_privileges() && is_privileged(thread->tid, link))
        execute_again(thread, link);
}

void exempt_before_ptrace(Thread *thread, const Call *call) {
    uint64_t request = call->arguments[0];
    Thread *target = session_thread(thread->session, (pid_t)call->arguments[1]);
    if (request == PTRACE_TRACEME) {
        let_go(thread, "it asked to be debugged");
    } else if (target && target->pid != thread->pid &&
               (request == PTRACE_ATTACH || request == PTRACE_SEIZE)) {
        let_go(target, "a debugger attached to it");
        thread_park(thread, PARKED_TO_DEBUG, PARKING_NS);
    }
}

void exempt_before_untraced_clone(Thread *thread) {
    let_go(thread, "it started a task that may debug it, as LeakSanitizer does");
    memory_unwatch(thread->memory);
    thread_park(thread, PARKED_TO_DEBUG, PARKING_NS);
}

// Reads past the page cache, which belongs to the program's own paging. Free the result with
// free().
static char *read_directly(int fd, uint64_t offset, uint64_t size) {
    uint64_t skip = offset % DIRECT_ALIGNMENT;
    uint64_t whole = (skip + size) / DIRECT_ALIGNMENT * DIRECT_ALIGNMENT + DIRECT_ALIGNMENT;
    char *bytes = size <= MOST_STRING_BYTES ? aligned_alloc(DIRECT_ALIGNMENT, whole) : NULL;
    if (bytes && pread(fd, bytes, whole, offset - skip) >= (ssize_t)(skip + size))
        return memmove(bytes, bytes + skip, size);
    free(bytes);
    return NULL;
}

static bool strings_name_a_debugger(int fd, const Elf64_Shdr *section) {
    g_autofree char *text = read_directly(fd, section->sh_offset, section->sh_size);
    static const char *const signs[] = {"libasan.", "liblsan.", "libclang_rt.", "__lsan_"};
    for (size_t i = 0; text && i < G_N_ELEMENTS(signs); i++)
        if (memmem(text, section->sh_size, signs[i], strlen(signs[i])))
            return true;
    return text && memmem(text, section->sh_size, "ptrace", sizeof "ptrace");
}

static bool file_is_debugger(int fd) {
    g_autofree Elf64_Ehdr *header = (Elf64_Ehdr *)read_directly(fd, 0, sizeof *header);
    g_autofree Elf64_Shdr *sections =
        header
            ? (Elf64_Shdr *)read_directly(fd, header->e_shoff, header->e_shnum * sizeof *sections)
            : NULL;
    for (unsigned i = 0; sections && i < header->e_shnum; i++)
        if (sections[i].sh_type == SHT_STRTAB && sections[i].sh_flags & SHF_ALLOC)
            return strings_name_a_debugger(fd, &sections[i]);
    return false;
}

static bool executable_is_debugger(const Thread *thread) {
    g_autofree char *link = g_strdup_printf("/proc/%d/exe", thread->tid);
    struct statx file;
    if (!describe(link, &file))
        return false;
    GHashTable *known = thread->session->debugger;
    char *key = g_strdup_printf("%u:%u %llu %lld.%u", file.stx_dev_major, file.stx_dev_minor,
                                file.stx_ino, file.stx_mtime.tv_sec, file.stx_mtime.tv_nsec);
    void *answer = NULL;
    if (!g_hash_table_lookup_extended(known, key, NULL, &answer) &&
        !is_on_fuse(thread->tid, &file)) {
        int fd = open(link, O_RDONLY | O_CLOEXEC);
        fcntl(fd, F_SETFL, O_DIRECT); // a file system that refuses has no cache to disturb
        answer = GINT_TO_POINTER(file_is_debugger(fd));
        close(fd);
    }
    g_hash_table_insert(known, key, answer);
    return answer;
}

bool exempt_is_debugger(Thread *thread) {
    Memory *memory = thread->memory;
    if (!memory->debugger_checked)
        memory->is_debugger = executable_is_debugger(thread);
    memory->debugger_checked = true;
    return memory->is_debugger;
}

// Code that is in no ELF file. A perf map may name it only later (the JVM writes one as it exits),
// so each site has a frame of its own, which is rewritten once the name is known.
#include "decode/elf/debug_file.h"
#include "decode/perf_map.h"
#include "src/record/namer_state.h"
#include "src/record/proc.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

typedef struct {
    Site site;
    uint64_t address;
    bool is_return, is_named;
} JitSite;

struct Jit {
    GHashTable *sites; // by site_key()
    int folder;        // the process's /tmp
    char *map_name;
    uid_t owner;
    int64_t born; // wall clock, in microseconds; an older map is a dead process's
    PerfMap *map;
    bool has_news; // that older sites have not been checked against
};

static int open_tmp_under(const char *root_path) {
    struct open_how how = {.flags = O_PATH | O_DIRECTORY | O_CLOEXEC,
                           .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS};
    int root = open(root_path, O_PATH | O_CLOEXEC);
    if (root < 0)
        return -1;
    int folder = (int)syscall(SYS_openat2, root, "/tmp", &how, sizeof how);
    close(root);
    return folder;
}

// The last number of the line "NSpid: OURS ... ITS OWN".
static long innermost_pid(pid_t pid) {
    g_autofree char *status = proc_read(pid, "status", NULL);
    char *at = status ? strstr(status, "\nNSpid:") : NULL;
    long innermost = pid;
    for (at = at ? at + strlen("\nNSpid:") : NULL; at && *at == '\t';)
        innermost = strtol(at + 1, &at, 10);
    return innermost;
}

static int64_t birth_time(pid_t pid, int64_t otherwise) {
    int64_t ticks = (int64_t)proc_start_ticks(pid);
    struct timespec uptime;
    if (!ticks || clock_gettime(CLOCK_BOOTTIME, &uptime))
        return otherwise;
    return g_get_real_time() - uptime.tv_sec * G_USEC_PER_SEC - uptime.tv_nsec / 1000 +
           ticks * G_USEC_PER_SEC / sysconf(_SC_CLK_TCK);
}

// A process that has ended already is taken to have been like us.
void namer_jit_begin(NamedProcess *process) {
    if (process->jit)
        return;
    Namer *namer = process->namer;
    Jit *jit = process->jit = g_new0(Jit, 1);
    jit->sites = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autofree char *root = g_strdup_printf("/proc/%d/root", process->pid);
    int64_t owner = proc_status_number(process->pid, "Uid");
    jit->owner = owner < 0 ? getuid() : owner;
    jit->born = birth_time(process->pid, namer->started);
    long pid = innermost_pid(process->pid);
    jit->map_name = g_strdup_printf("perf-%ld.map", pid);
    jit->folder = open_tmp_under(root);
    if (jit->folder < 0 && pid == process->pid)
        jit->folder = open_tmp_under("/");
    namer->jit_processes = g_list_prepend(namer->jit_processes, process);
}

static bool is_trusted(const Jit *jit, int fd) {
    enum { COARSEST_FILE_TIME = G_USEC_PER_SEC };
    struct stat opened, named;
    return !fstat(fd, &opened) &&
           !fstatat(jit->folder, jit->map_name, &named, AT_SYMLINK_NOFOLLOW) &&
           opened.st_dev == named.st_dev && opened.st_ino == named.st_ino && opened.st_nlink == 1 &&
           (opened.st_uid == jit->owner || opened.st_uid == 0) &&
           opened.st_mtime >= (jit->born - COARSEST_FILE_TIME / 10) / G_USEC_PER_SEC;
}

static void read_news(Jit *jit, bool is_final) {
    int fd = jit->map ? -1 : open_regular_in_root(jit->folder, jit->map_name);
    if (fd >= 0 && is_trusted(jit, fd))
        jit->map = perf_map_new(fd);
    else if (fd >= 0)
        close(fd);
    jit->has_news |= jit->map && perf_map_update(jit->map, is_final);
}

static bool name_from_map(NamedProcess *process, JitSite *code, Function *function) {
    PerfMap *map = process->jit->map;
    const JitFunction *found = map ? perf_map_find(map, code->address - code->is_return) : NULL;
    if (found)
        *function = (Function){tables_intern_string(process->namer->tables, found->name),
                               .address = found->start};
    return found;
}

static Function stand_in(Tables *tables, const Piece *piece, uint64_t address) {
    const Mapping *mapping = tables_mapping(tables, piece ? piece->mapping : 0);
    const char *path = tables_string(tables, tables_file(tables, mapping->file)->path);
    g_autofree char *name =
        mapping->file ? g_path_get_basename(path) : g_strdup(piece ? "[jit]" : "[unknown]");
    // An offset has 32 bits.
    return (Function){tables_intern_string(tables, name),
                      .address = MAX(mapping->start, address & ~(uint64_t)UINT32_MAX)};
}

static Frame frame_of(const JitSite *code) {
    return (Frame){0, code->site.function, code->site.offset};
}

const Site *namer_jit_site(NamedProcess *process, const Piece *piece, uint64_t address,
                           bool is_return) {
    Namer *namer = process->namer;
    namer_jit_begin(process);
    void *key = GSIZE_TO_POINTER(site_key(address, is_return));
    JitSite *code = g_hash_table_lookup(process->jit->sites, key);
    if (code)
        return &code->site;
    code = g_new(JitSite, 1);
    *code = (JitSite){{.serial = ++namer->last_serial}, address, is_return};
    read_news(process->jit, false);
    Function function;
    code->is_named = name_from_map(process, code, &function);
    if (!code->is_named)
        function = stand_in(namer->tables, piece, address);
    namer_fill_site(namer, &code->site, function, address);
    Frame frame = frame_of(code);
    code->site.frame = tables_add(namer->tables, TABLE_FRAMES, &frame);
    g_hash_table_insert(process->jit->sites, key, code);
    return &code->site;
}

// Names a site that had no name. Returns true to forget one whose address holds other code now.
static gboolean revise(G_GNUC_UNUSED void *key, void *value, void *context) {
    NamedProcess *process = context;
    Tables *tables = process->namer->tables;
    JitSite *code = value;
    Function function;
    if (!name_from_map(process, code, &function))
        return false;
    const Function *old = tables_function(tables, code->site.function);
    if (code->is_named)
        return old->name != function.name || old->address != function.address;
    code->is_named = true;
    namer_fill_site(process->namer, &code->site, function, code->address);
    *(Frame *)tables_change(tables, TABLE_FRAMES, code->site.frame) = frame_of(code);
    return false;
}

static void catch_up(NamedProcess *process, bool is_final) {
    Jit *jit = process->jit;
    if (!g_hash_table_size(jit->sites))
        return;
    read_news(jit, is_final);
    if (jit->has_news && g_hash_table_foreach_remove(jit->sites, revise, process))
        namer_code_changed(process);
    jit->has_news = false;
}

void namer_catch_up(Namer *namer) {
    for (GList *link = namer->jit_processes; link; link = link->next)
        catch_up(link->data, false);
}

void namer_jit_end(NamedProcess *process) {
    Jit *jit = process->jit;
    if (!jit)
        return;
    catch_up(process, true);
    process->namer->jit_processes = g_list_remove(process->namer->jit_processes, process);
    g_hash_table_unref(jit->sites);
    perf_map_free(jit->map);
    if (jit->folder >= 0)
        close(jit->folder);
    g_free(jit->map_name);
    g_clear_pointer(&process->jit, g_free);
}

#include "src/base/outfile.h"
#include "src/cli/input.h"
#include "src/fix/prefetch/load.h"
#include "src/fix/prefetch/plan.h"
#include "src/fix/warnings.h"
#include "src/record/launch.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

static char **trace_paths;
static const char *list_path;
static Filter filter;
static Size gap = {DEFAULT_GAP, true};

static bool parse_gap(const Option *option, const char *text, GError **error) {
    gap = (Size){0};
    return !strcmp(text, "0") || option_size(option, text, error);
}

static const Option options[] = {
    {"input", 'i', "TRACE", "Make the list from this trace, or several (default ptrace.data)",
     option_texts, &trace_paths},
    {"output", 'o', "LIST", "Write the list to this file", option_text, &list_path},
    {"gap", 0, "SIZE", "Join ranges that are at most this far apart (default 16K)", parse_gap,
     &gap},
    {"until", 0, "WHEN", "List only what was used before a mark, or a time such as 2s", option_text,
     &filter.until},
    {0},
};

static void add_remarks(GPtrArray *remarks, const Trace *trace) {
    const Info *info = tables_info(trace->tables);
    g_autoptr(GPtrArray) lacks = heading_warnings(trace);
    if (info->level == LEVEL_FAULTS)
        g_ptr_array_add(lacks, g_strdup("Level faults hides which pages near a fault were used, so "
                                        "all of them are listed."));
    if (!(info->traits & TRAIT_READS)) {
        g_autofree char *command = recording_command(trace, "--level touches --cold");
        g_ptr_array_add(lacks, g_strdup_printf("Files loaded with read() were not watched, and are "
                                               "missing. To have them: %s",
                                               command));
    }
    for (unsigned i = 0; i < lacks->len; i++)
        g_ptr_array_add(remarks, g_strdup_printf("%s: %s", trace->path, (char *)lacks->pdata[i]));
}

static bool add_trace(PrefetchList *list, GPtrArray *remarks, const char *path, GError **error) {
    g_autoptr(Trace) trace = input_open(path, error);
    if (!trace || !prefetch_plan_add(list, &(Query){trace, &filter}, error))
        return false;
    add_remarks(remarks, trace);
    return !input_finish(trace, NULL, error);
}

// Or NULL, as it should be.
static const char *trace_named_as_list(char *const *paths) {
    g_autofree char *list = realpath(list_path, NULL);
    for (; list && *paths; paths++) {
        g_autofree char *trace = realpath(*paths, NULL);
        if (!g_strcmp0(trace, list))
            return *paths;
    }
    return NULL;
}

static bool make_list(GError **error) {
    char *const *paths = trace_paths ?: (char *[]){(char *)input.path, NULL};
    g_autoptr(PrefetchList) list = prefetch_list_new();
    g_autoptr(GPtrArray) remarks = g_ptr_array_new_with_free_func(g_free);
    for (char *const *path = paths; *path; path++)
        if (!add_trace(list, remarks, *path, error))
            return false;
    g_autoptr(OutFile) file = outfile_create(list_path, trace_named_as_list(paths), error);
    if (!file)
        return false;
    prefetch_plan_finish(list, size_in_pages(gap, getpagesize()) * getpagesize());
    prefetch_list_write(list, remarks, file->stream);
    if (!outfile_commit(file, error))
        return false;
    for (unsigned i = 0; i < remarks->len; i++)
        say("%s", (const char *)remarks->pdata[i]);
    say("listed %s in %s range%s of %s file%s", pretty_bytes(prefetch_list_bytes(list)).text,
        pretty_count(list->ranges->len).text, plural(list->ranges->len),
        pretty_count(list->files->len).text, plural(list->files->len));
    return true;
}

static void say_skipped(const char *path, const char *reason) {
    say("skipped %s: %s", path, reason);
}

static int load_list(const char *path, char **command, GError **error) {
    g_autoptr(PrefetchList) list = prefetch_list_read(path, error);
    if (!list)
        return *command ? STATUS_OWN_FAILURE : STATUS_FAILED;
    g_autoptr(Loader) loader = loader_new(list, say_skipped);
    if (*command) {
        loader_start(loader);
        execvp(*command, command);
        fail_errno(error, "cannot run %s", *command);
        return errno == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN;
    }
    say("loaded %s", pretty_bytes(loader_load(loader)).text);
    return STATUS_OK;
}

static int run(const Invocation *invocation, GError **error) {
    char **arguments = invocation->arguments;
    if (list_path && !*arguments)
        return make_list(error) ? STATUS_OK : STATUS_FAILED;
    if (*arguments && !*invocation->options)
        return load_list(*arguments, arguments + 1 + !g_strcmp0(arguments[1], "--"), error);
    fail(error, "either make a list, with 'ptrace prefetch -i TRACE -o LIST', or load one, with "
                "'ptrace prefetch LIST [-- COMMAND]'");
    return STATUS_USAGE;
}

static const Command command = {
    .name = "prefetch",
    .group = GROUP_FIX,
    .usage = "[-i TRACE]... -o LIST\nLIST [-- COMMAND...]",
    .summary = "List the file ranges that a start needs, and load them ahead of the next",
    .details = "Record the trace with 'ptrace run --level touches --cold'. With a COMMAND, ptrace "
               "asks for the ranges and becomes that command while they arrive. Without one, it "
               "waits until all are in memory.",
    .options = {options},
    .runs_program = true,
    .run = run,
};
REGISTER(commands, command);

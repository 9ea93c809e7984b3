#include "src/record/features.h"

#include "src/record/residency.h"
#include "src/record/source/source.h"
#include "src/record/supervise/supervisor.h"

#include <fcntl.h>
#include <unistd.h>

// Opens it on ourselves, and never enables it. Returns its traits, or -1.
static int64_t try_source(const SourceType *type, GError **error) {
    Source *source =
        event_source_open(type, &(Target){getpid(), -1, .stacks = STACKS_CALLER}, error);
    int64_t traits = source ? (int64_t)source->traits : -1;
    event_source_free(source);
    return traits;
}

static bool probe_perf(GError **error) {
    return try_source(&perf_source, error) >= 0;
}

static bool probe_kernel_faults(GError **error) {
    int64_t traits = try_source(&perf_source, error);
    return traits >= 0 &&
           (traits & TRAIT_KERNEL_FAULTS ||
            fail(error, "needs sudo, or 'sudo sysctl kernel.perf_event_paranoid=1'"));
}

static bool probe_bpf(GError **error) {
    return try_source(&bpf_source, error) >= 0;
}

static bool probe_calls(GError **error) {
    return try_source(&call_source, error) >= 0;
}

static bool probe_residency(GError **error) {
    int fd = open("/bin/sh", O_RDONLY | O_CLOEXEC);
    bool is_known = fd >= 0 && resident_pages(fd, 1) >= 0;
    if (fd >= 0)
        close(fd);
    return is_known ||
           fail(error, "known only for files that you own or may write; the rest needs sudo");
}

static bool probe_touches(GError **error) {
    return supervisor_probe(LEVEL_TOUCHES, error);
}

static bool probe_references(GError **error) {
    return supervisor_probe(LEVEL_REFERENCES, error);
}

static bool probe_attach(GError **error) {
    return probe_touches(error) && supervisor_probe_attaching(error);
}

static bool probe_swap(GError **error) {
    return probe_references(error) && supervisor_probe_holder(HOLDER_SWAP, error);
}

static bool probe_pager(GError **error) {
    return probe_references(error) && supervisor_probe_holder(HOLDER_PAGER, error);
}

const Feature features[] = {
    {"faults", "every fault, with its function, through the perf ring", probe_perf},
    {"kernel-faults", "faults inside system calls too", probe_kernel_faults},
    {"bpf", "the same faults at half the cost", probe_bpf},
    {"tracepoints", "exact regions through munmap and mremap", probe_calls},
    {"residency", "page-outs and readahead of every file", probe_residency},
    {"touches", "--level touches", probe_touches},
    {"references", "--level references, for file pages", probe_references},
    {"attach", "those levels with 'ptrace on' too", probe_attach},
    {"swap", "--level references, for anonymous pages too", probe_swap},
    {"user-pager", "the same without swap, with run --user-pager", probe_pager},
    {0},
};

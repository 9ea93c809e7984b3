// Usage: forbid CALL ERROR COMMAND... Runs the command where that system call fails with that
// error, as it would under a container's seccomp profile.
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(int argc, char **argv) {
    if (argc < 4)
        return 2;
    unsigned call = !strcmp(argv[1], "userfaultfd") ? SYS_userfaultfd
                    : !strcmp(argv[1], "bpf")       ? SYS_bpf
                                                    : SYS_perf_event_open;
    unsigned error = !strcmp(argv[2], "EPERM")    ? EPERM
                     : !strcmp(argv[2], "EACCES") ? EACCES
                                                  : ENOSYS;
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | error),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog program = {sizeof filter / sizeof *filter, filter};
    if (!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) &&
        !prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program))
        execvp(argv[3], argv + 3);
    perror("forbid");
    return 1;
}

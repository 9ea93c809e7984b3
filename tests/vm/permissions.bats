# What a kernel and its settings allow to whom, and whether each remedy that ptrace names works.
load guest

touched() {
    records "select count(*) from t where function = 'touch' and space = 'anon'" "$@"
}

works() {
    sql "select group_concat(feature, ' ') from t where works = 'yes'" "$@" ptrace doctor
}

@test "with perf_event_paranoid=3 a user gets sweeps, and the remedy gives faults" {
    cp "$WORKLOADS/self_tracing" .
    setting kernel/perf_event_paranoid 3
    lacks " $(works as_user) " " faults "
    run -0 as_user ptrace run -- sh -c '(sleep 5; touch go) & ./self_tracing touch=500 await=go'
    contains "$output" "sysctl kernel.perf_event_paranoid=2"
    between "$(records "select count(*) from t" --space anon)" 500 600
    equal "$(records "select count(*) from t where function != ''")" 0
    run -125 as_user ptrace run --source perf -- true
    contains "$output" "sysctl kernel.perf_event_paranoid=2"

    setting kernel/perf_event_paranoid 2
    as_user ptrace run -- ./self_tracing touch=500
    equal "$(touched)" 500
}

@test "perf_event_paranoid=1 gives a user the faults inside system calls" {
    local copy=(ptrace run -- dd if=/dev/zero of=/dev/null bs=4M count=1)
    as_user "${copy[@]}"
    equal "$(records "select count(*) from t" --flag KERN)" 0
    setting kernel/perf_event_paranoid 1
    as_user "${copy[@]}"
    between "$(records "select count(*) from t" --flag KERN)" 1020 1100
}

@test "Yama keeps a user from the shell at level touches, and the message offers what works" {
    needs touches
    cp "$WORKLOADS/self_tracing" .
    setting kernel/yama/ptrace_scope 1
    run -1 as_user bash -c 'ptrace on --level touches; exit'
    contains "$output" "Yama forbids it"
    contains "$output" "ptrace run --level"
    contains "$(as_user ptrace doctor)" "attach: cannot attach to the shell: Yama"
    as_user ptrace run --level touches -- bash -c './self_tracing touch=10; exit'
    as_user bash -c 'ptrace on -o on.data; ./self_tracing touch=20; ptrace off'
    run -0 as_user ./self_tracing option=--level option=touches on=own.data touch=30 off
    equal "$output" $'on 0\noff 0'
    equal "$(touched) $(touched -i on.data) $(touched -i own.data)" "10 20 30"

    setting kernel/yama/ptrace_scope 2
    run -125 as_user ptrace run --level touches -- touch ran
    contains "$output" "ptrace_scope is 2"
    [[ ! -e ran ]]
    ptrace run --level touches -- true
}

@test "Linux 6.12 gives root everything, and a user the rest with one setting" {
    on_kernel 6.12
    swap_on
    equal "$(works)" "faults kernel-faults bpf tracepoints residency touches references attach swap user-pager"
    equal "$(works as_user)" "faults touches references attach swap"
    setting vm/unprivileged_userfaultfd 1
    equal "$(works as_user)" "faults touches references attach swap user-pager"
}

@test "Linux 6.1 refuses the higher levels before the command runs" {
    on_kernel 6.1
    for level in touches references; do
        run -125 ptrace run --level $level -- touch ran
        contains "$output" "Linux 6.7"
    done
    run -1 ptrace on --level touches
    contains "$output" "Linux 6.7"
    [[ ! -e ran && ! -e ptrace.data ]]
}

@test "Linux 6.1 falls back from BPF to the perf ring" {
    on_kernel 6.1
    equal "$(works)" "faults kernel-faults tracepoints residency"
    run -0 ptrace run -- "$WORKLOADS/self_tracing" touch=500
    contains "$output" "(perf"
    equal "$(touched)" 500
    run -125 ptrace run --source bpf -- true
    contains "$output" "Linux 6.3"
}

@test "in a PID namespace, pids are its own, and its first process can record itself" {
    local contained=(unshare --pid --fork --mount-proc)
    "${contained[@]}" ptrace run -- "$WORKLOADS/self_tracing" touch=40
    equal "$(touched)" 40
    between "$(records "select max(pid) from t")" 2 9
    run -0 "${contained[@]}" "$WORKLOADS/self_tracing" on children touch=50 off children=all
    equal "$output" $'on 0\nchildren 0 signals 0\noff 0\nchildren 0 signals 0'
    equal "$(touched --pid 1)" 50
}

# Root with the capabilities that Docker gives by default, and any more. Its seccomp filter is absent.
contained() {
    local kept=-all,+chown,+dac_override,+fowner,+fsetid,+kill,+setgid,+setuid,+setpcap,+sys_chroot
    unshare --pid --fork --mount-proc setpriv --bounding-set "$kept$1" "${@:2}"
}

@test "a container's root needs PERFMON for all faults, and SYS_ADMIN where the host forbids perf" {
    equal "$(works contained '' | cut -d' ' -f1,2)" "faults residency"
    contains "$(works contained ,+perfmon)" "faults kernel-faults"
    setting kernel/perf_event_paranoid 3
    lacks " $(works contained ,+perfmon) " " faults "
    contains "$(works contained ,+sys_admin)" "faults kernel-faults"
    run -0 contained ,+perfmon ptrace run -- true
    contains "$output" "sysctl kernel.perf_event_paranoid=2"
}

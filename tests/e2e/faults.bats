#!/usr/bin/env bats
# What `ptrace run` records at level faults, through each hook.
# shellcheck disable=SC2317 # each_hook calls the checks
load common

# each_hook FUNCTION: calls it with a `trace` that records through BPF, through perf, and as a user.
each_hook() {
    needs faults
    cp "$WORKLOADS"/{storm,scenes} .
    for HOOK in bpf perf user; do
        [[ $HOOK != bpf || $(sql "select works from t where feature = 'bpf'" ptrace doctor) == yes ]] || continue
        echo "through $HOOK"
        rm -f ptrace.data*
        "$1"
    done
}

trace() {
    if [[ $HOOK == user ]]; then as_user ptrace run "$@"; else ptrace run --source "$HOOK" "$@"; fi
}

faults_in() {
    records "select count(*) from t where caller like '$1%' and space = '${2:-anon}'"
}

@test "10,000 fresh pages give exactly 10,000 page-ins, blamed past memset" {
    check() {
        trace -- ./storm 10000 memset >range
        read -r start end <range
        equal "$(records "select count(*), count(distinct address), min(function), min(caller) = max(caller),
                          substr(min(caller), 1, 10) from t where address >= '$start' and address < '$end'")" \
            "10000|10000|memset|1|fill_pages"
        equal "$(sql 'select lost from t' ptrace report summary)" 0
    }
    each_hook check
}

@test "children are kept apart, each with its own maps" {
    check() {
        trace -- ./scenes family
        equal "$(faults_in touch_first) $(faults_in touch_second) $(faults_in touch_apart)" "100 100 50"
        equal "$(records "select count(distinct pid) from t where caller like 'touch_%'")" 2
        equal "$(records "select count(distinct pid) from t where region like '%/dash'")" 1
    }
    each_hook check
}

@test "threads are followed, and their stacks named" {
    check() {
        trace -- ./scenes threads
        equal "$(records "select count(*), count(distinct tid) from t where caller like 'touch_first%'
                          and space = 'anon'")" "4000|4"
        equal "$(records "select count(distinct tid), min(region = '[stack:' || tid || ']') from t
                          where caller like 'touch_second%' and space != 'text'")" "4|1"
        between "$(records "select count(*) from t" --flag SWCH)" 4 5000
    }
    each_hook check
}

@test "a write after fork is TRAN" {
    check() {
        trace -- ./scenes copy
        equal "$(records "select count(*), sum(flags like '%TRAN%WRITE%') from t
                          where caller like 'touch_%' and space = 'anon'")" "128|64"
    }
    each_hook check
}

@test "populated pages give no faults, and the summary explains the gap" {
    check() {
        trace -- ./scenes populate
        equal "$(faults_in touch_first)" 0
        contains "$(ptrace report summary)" MAP_POPULATE
    }
    each_hook check
}

@test "memory that mremap puts where a file was is not blamed on the file" {
    check() {
        trace -- ./scenes remap data
        equal "$(records "select distinct region from t where caller like 'read_pages%' and space = 'file'")" "$PWD/data"
        if [[ $HOOK == user ]]; then
            equal "$(records "select count(*), sum(inferred in ('true', 1)), sum(region = '[anon]') > 500 from t
                              where caller like 'touch_first%' and space != 'text'")" "512|512|1"
        else
            equal "$(records "select count(*), sum(inferred in ('true', 1)), sum(region = '[anon]') from t
                              where caller like 'touch_first%' and space != 'text'")" "512|0|512"
        fi
    }
    needs tracepoints
    head -c 2M /dev/zero >data
    each_hook check
}

@test "pages given back and taken again are the same in reports, and new in simulations" {
    check() {
        trace -- ./scenes give-back
        equal "$(sql 'select page_ins, distinct_pages from t' ptrace report summary --function 'touch_*' --space anon)" "128|64"
        equal "$(sql 'select misses from t' ptrace sim lru --memory 1000 --function 'touch_*' --space anon)" 128
    }
    each_hook check
}

@test "readahead is ASYN, eviction is OUT, and a major fault has its duration" {
    check() {
        head -c 1M /dev/urandom >data
        [[ $HOOK != user || $EUID != 0 ]] || chown nobody data
        trace --evict data -- ./scenes evict data
        equal "$(records "select count(*), min(duration_ns) > 0, max(offset) from t" --region data --flag MAJ)" "2|1|0"
        between "$(records "select count(*) from t" --region data --flag ASYN)" 2 510
        between "$(records "select count(*) from t where flags = 'OUT'" --region data --event out)" 2 256
        equal "$(records "select group_concat(event) from (select event from t where offset = 0 order by serial)" \
            --region data)" in,out,in
    }
    each_hook check
}

@test "a fault that gets a huge page is HUGE" {
    check() {
        trace -- ./scenes huge
        equal "$(records "select count(*), sum(flags like '%HUGE%') from t" --function 'touch_first*' --space anon)" "4|4"
    }
    needs touches # which came with the kernel's way to ask
    grep -qE '\[(always|madvise)' /sys/kernel/mm/transparent_hugepage/enabled || skip "needs huge pages"
    each_hook check
}

@test "a crash keeps its status and its last fault" {
    check() {
        run -139 trace -- ./scenes crash
        equal "$(records "select address, region from t where caller like 'touch_first%' and space != 'text'")" "0x1000|[unmapped]"
    }
    each_hook check
}

@test "with the recorder stopped, recorded and lost add up, and every report says so" {
    check() {
        for ending in midway at-the-end; do
            trace --stacks none -- ./scenes stall "$ending"
            IFS='|' read -r page_ins lost < <(sql 'select page_ins, lost from t' ptrace report summary)
            between "$lost" 1 150000
            between $((page_ins + lost)) 150000 150300
        done
        for command in print "report regions" "report functions" "sim lru"; do
            # shellcheck disable=SC2086
            contains "$(ptrace $command | head | tr '[:upper:]' '[:lower:]')" incomplete
        done
    }
    each_hook check
}

@test "a flight recorder keeps the newest records, and counts the rest" {
    check() {
        trace --ring 500 -- ./storm 10000
        IFS='|' read -r kept overwritten < <(sql 'select records, overwritten from t' ptrace report summary)
        equal "$kept" 500
        between "$overwritten" 9500 11000
        between "$(faults_in touch_pages)" 200 500
    }
    each_hook check
}

@test "a small lock limit gives smaller buffers, one message and a good trace" {
    needs faults
    cp "$WORKLOADS/storm" .
    run -0 --separate-stderr as_user bash -c 'ulimit -l 64; ptrace run -- ./storm 300'
    # shellcheck disable=SC2154
    equal "$(grep -c 'ulimit -l' <<<"$stderr")" 1
    equal "$(faults_in touch_pages)" 300
}

@test "without perf events, the cause is given and sweeps stand in" {
    for error in EPERM EACCES ENOSYS; do
        run -0 "$WORKLOADS/forbid" perf_event_open $error ptrace run -- \
            /usr/bin/python3 -c 'import time; x = bytearray(b"x" * 2**23); time.sleep(0.5)'
        contains "$output" "perf_event_open failed"
        contains "$output" seccomp
        contains "$(ptrace report)" sweeps
        between "$(records "select count(*) from t" --space anon --event in)" 2048 10000
        equal "$(records "select count(*) from t where function != ''")" 0
    done
    run -125 "$WORKLOADS/forbid" perf_event_open EPERM ptrace run --source perf -- touch ran
    [[ ! -e ran ]]
}

@test "without BPF, the perf ring is used and named" {
    needs faults
    run -0 "$WORKLOADS/forbid" bpf EPERM ptrace run -- true
    contains "$(ptrace report)" "(perf"
}

@test "--cold evicts the program, and lists what stayed" {
    needs faults
    cp "$WORKLOADS/storm" .
    run -0 ptrace run --cold -- ./storm 1
    [[ $EUID != 0 ]] || [[ $output == *"Stayed resident"*libc.so* ]]
    between "$(records "select count(*) from t where flags like '%MAJ%' or flags like '%ASYN%'" --region storm)" 1 100
    cp ptrace.data earlier
    cat storm >/dev/null
    ptrace run --evict earlier -- ./storm 1
    between "$(records "select count(*) from t where flags like '%MAJ%' or flags like '%ASYN%'" --region storm)" 1 100
}

@test "--cold on another's binary says that residency is unknown" {
    run -0 as_user ptrace run --cold -- /bin/true
    [[ $output == *unknown*true* ]]
    run -0 ptrace report summary
    contains "$output" unknown
    lacks "$output" "Cold start"
}

@test "a set-uid program keeps its privilege, and the trace says that it is missing" {
    needs_root
    needs faults
    install -m 4755 /usr/bin/id setuid-id
    run -0 --separate-stderr as_user ptrace run -- ./setuid-id -u
    equal "$output" 0
    contains "$(ptrace report)" set-uid
}

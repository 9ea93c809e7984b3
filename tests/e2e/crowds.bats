#!/usr/bin/env bats
# Programs with very many of one thing.
load common

touched() {
    records 'select count(*) from t' --event in --function 'touch_page*'
}

@test "every page is seen among many processes, threads and mappings, and across a terabyte" {
    needs faults
    for crowd in "processes 200" "threads 200" "mappings 2000" "protections 2000" "sparse 2000"; do
        # shellcheck disable=SC2086
        ptrace run -- "$WORKLOADS/crowds" $crowd
        between "$(touched)" "${crowd#* }" $((${crowd#* } + 1))
    done
}

@test "with more files than descriptors, the trace is written, has names and says what it lacks" {
    needs faults
    ulimit -n 256
    run -0 ptrace run --ring 100000 -- sh -c "$WORKLOADS/crowds files 400; $WORKLOADS/storm 100"
    contains "$output" "More files were mapped"
    equal "$(records 'select count(*) from t' --function 'touch_pages*' --space anon)" 100
    equal "$(records 'select count(distinct region) from t' --region '*/crowd-*')" 400
}

@test "attaching to more threads than there are descriptors for says what to raise" {
    needs faults
    "$WORKLOADS/crowds" threads 100 600 3>&- &
    until (($(find /proc/$!/task -maxdepth 1 | wc -l) > 100)); do sleep 0.02; done
    run -1 bash -c "ulimit -n 64; ptrace on --source perf -p $!"
    kill $!
    contains "$output" "ulimit -Hn"
}

@test "sweeps find the pages of a program that wakes from a long rest" {
    ptrace run --source sweeps -- /usr/bin/python3 -c 'import mmap, subprocess, time
time.sleep(0.5)
pages = mmap.mmap(-1, 300 * 4096)
pages[::4096] = bytes(300)
while subprocess.check_output("ptrace print --space shared --format csv".split()).count(b"shared") < 300:
    assert time.process_time() < 2'
}

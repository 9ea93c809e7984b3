#!/usr/bin/env bats
# `ptrace on` and `off` in a shell.
load common

storm_faults() {
    records "select count(*) from t" --function 'touch_pages*' --space anon "$@"
}

recorder_pid() {
    sql 'select recorder_pid from t' ptrace status
}

@test "what the shell starts between on and off is recorded at every level, and nothing else" {
    needs references
    needs attach
    for level in faults touches references; do
        bash -ec "$WORKLOADS/storm 7; ptrace on --level $level; $WORKLOADS/storm 100; ptrace status
                  $WORKLOADS/storm 200 | cat; ptrace off; $WORKLOADS/storm 9" >said
        contains "$(cat said)" "level $level"
        equal "$(storm_faults)" 300
        equal "$(records 'select count(distinct pid) from t' --no-flag ASYN --event in)" 3
        equal "$(records 'select count(*) from t' --region ptrace)" 0
    done
}

@test "real programs give the same results between on and off, as a user" {
    needs references
    needs attach
    echo 'int main(void) { return 0; }' | tee a.c >b.c
    printf 'all: a b\n' >Makefile
    cat >script <<'END'
ptrace on --level references
make -s -j2 && ./a && ./b
python3 -c 'print(sum(range(1000)))' | tr 9 8
sqlite3 :memory: 'select 6 * 7'
ptrace off
END
    run -0 --separate-stderr as_user env MAKEFLAGS= bash -e script
    equal "$output" $'488500\n42'
    between "$(records 'select count(*) from t' --flag REF --region cc1)" 100 1000000
    between "$(sql "select saved from t where region = 'total'" ptrace sim group-swap)" 1 1000000
    between "$(sql 'select savings from t' ptrace sim deferred-cache --memory 256)" 1 1000000
}

@test "the trace can be read while it is recorded, also from a flight recorder" {
    needs faults
    for options in "" "--ring 5000"; do
        bash -ec "ptrace on $options; $WORKLOADS/storm 100; ptrace mark half; $WORKLOADS/storm 50
                  ptrace print --format csv --function 'touch_pages*' --space anon >live; ptrace off"
        equal "$(wc -l <live)" 151
        equal "$(storm_faults --since half)" 50
    done
}

@test "on twice, and off or mark with nothing on, are errors that lose nothing" {
    needs faults
    run -1 ptrace off
    contains "$output" "not on"
    run -1 ptrace mark here
    run -1 ptrace status
    run -0 bash -c "ptrace on; $WORKLOADS/storm 100; ptrace on; echo second \$?
                    ptrace run -- true; echo run \$?; ptrace off"
    contains "$output" "already on"
    contains "$output" "second 1"
    contains "$output" "run 125"
    equal "$(storm_faults)" 100
}

@test "after a killed recorder, off says so, the trace is readable, and on works again" {
    needs faults
    ptrace on
    "$WORKLOADS/storm" 100
    local recorder
    recorder=$(recorder_pid)
    kill -9 "$recorder"
    while ptrace status; do sleep 0.02; done
    run -1 ptrace off
    contains "$output" killed
    equal "$(storm_faults)" 100
    ptrace on
    ptrace off
}

@test "wrappers are seen through" {
    needs faults
    bash -ec "timeout 20 sh -c 'ptrace on'; $WORKLOADS/storm 100; ptrace off"
    equal "$(storm_faults)" 100
}

@test "the recorder ends with the shell, and an empty trace is not silent" {
    needs faults
    bash -c 'ptrace on; true'
    while ptrace status; do sleep 0.02; done
    run -0 ptrace off
    contains "$output" "Nothing was recorded"
}

@test "on -p follows a live process, whose earlier mappings have their names" {
    needs faults
    mkfifo go
    /usr/bin/python3 -c 'open("ready", "w"); open("go").read(); import mmap
m = mmap.mmap(-1, 300 * 4096, mmap.MAP_PRIVATE); m[::4096] = bytes(300)' 3>&- &
    until [[ -e ready ]]; do sleep 0.02; done
    ptrace on -p $!
    : >go
    wait $!
    ptrace off
    equal "$(records 'select distinct pid from t')" $!
    between "$(records "select count(*) from t" --space anon)" 300 500
    between "$(records "select count(*) from t where function not like '[%' and function != ''")" 300 2000
    run -1 ptrace on -p 2147483646
    contains "$output" "no process"
}

@test "one user can neither see nor stop another's recording" {
    needs_root
    ptrace on
    run -1 as_user ptrace off
    run -1 as_user env XDG_RUNTIME_DIR="$XDG_RUNTIME_DIR" ptrace off
    run -1 as_user ptrace print
    ptrace off
}

@test "a runtime folder that others could write to is refused" {
    mkdir -m 777 "$XDG_RUNTIME_DIR/ptrace"
    run -1 ptrace on
    contains "$output" "not a private folder"
}

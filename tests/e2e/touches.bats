#!/usr/bin/env bats
load common
load levels

@test "touches lists exactly the file pages that were read, and faults says why it lists fewer" {
    prepare
    ptrace run --level touches -- ./reuse some pages
    equal "$(pages_seen)" "0 1 2 40"
    ptrace run -- ./reuse some pages
    between "$(pages_seen | wc -w)" 1 3
    contains "$(ptrace report)" "--level touches"
}

@test "touches sees every way of mapping, with and without system-call stops" {
    prepare
    for how in shared writable populate moved child thread "shared moved" "shared child"; do
        for pace in calm busy; do
            # shellcheck disable=SC2086
            ptrace run --level touches -- ./reuse some pages $how $pace
            equal "$how $pace: $(pages_seen)" "$how $pace: 0 1 2 40"
        done
    done
}

@test "touches needs no privilege" {
    prepare
    for how in shared moved; do
        for pace in calm busy; do
            as_user ptrace run --level touches -- ./reuse some pages $how $pace
            equal "$how $pace: $(pages_seen)" "$how $pace: 0 1 2 40"
        done
    done
}

@test "a file is not mapped a huge page at a time" {
    prepare
    dd if=/dev/urandom of=pages bs=8M count=1 iflag=fullblock status=none
    ptrace run --level touches -- ./reuse loop pages 2048 1
    equal "$(pages_seen | wc -w)" 2048
}

@test "injected calls leave no records" {
    prepare
    gcc -O2 -static -pthread -D_GNU_SOURCE -o static "$ROOT/tests/workloads/reuse.c"
    local query="select group_concat(region || ' ' || offset / 4096) from (select * from t
        where space in ('anon', 'heap', 'kernel') and flags not like '%ASYN%' order by serial)" plain
    ptrace run -- setarch -R ./static some pages shared
    plain=$(records "$query" --event in)
    ptrace run --level touches -- setarch -R ./static some pages shared
    equal "$(records "$query" --event in)" "$plain"
    equal "$(pages_seen)" "0 1 2 40"
}

@test "sqlite3 -readonly with mmap shows every page of a scan" {
    needs touches
    sqlite3 db "create table t(v); with recursive n(i) as (select 1 union all select i + 1 from n
        where i < 500) insert into t select zeroblob(3000) from n"
    same_as_untraced "--level touches" \
        sqlite3 -readonly db "pragma mmap_size = 100000000" "select sum(length(hex(v))) from t"
    between "$(records "select count(distinct offset / 4096) from t where region like '%/db'")" 500 505
}

@test "pipelines and make -j2 are followed into every process" {
    prepare
    printf 'all: a b c d\na b c d:\n\t@./reuse some pages | cat\n' >Makefile
    for level in touches references; do
        ptrace run --level $level -- make -j2
        equal "$(records "select count(distinct pid), count(*) from t
                          where region like '%/pages' and flags not like '%ASYN%'" --event in)" "4|16"
    done
}

@test "on follows what the shell starts, at both levels" {
    prepare
    needs attach
    for level in touches references; do
        LC_ALL=C.UTF-8 bash -ec "ptrace on --level $level; ./reuse some pages; ptrace off
                  grep -q 'TracerPid:.0' /proc/\$\$/status"
        lacks "$(ptrace report)" "which was not watched"
        equal "$(pages_seen)" "0 1 2 40"
    done
}

@test "a level is refused with the cause and the remedy where userfaultfd is forbidden" {
    prepare
    for errno in 1 13 38; do
        run -125 ./unharmed forbid $errno ptrace run --level touches -- touch ran
        contains "$output" "userfaultfd"
        contains "$output" "seccomp"
        [[ ! -e ran ]]
    done
    ./unharmed forbid 1 ptrace run -- true
}

@test "on -p sees pages that were mapped before, and off leaves the process as it was" {
    prepare
    needs attach
    for level in touches references; do
        coproc ./reuse serve pages
        local pid=$COPROC_PID before
        ask() { echo "$1" >&"${COPROC[1]}" && read -r <&"${COPROC[0]}"; }
        state() { grep -E '^[0-9a-f]+-|VmFlags' "/proc/$pid/smaps" && ls "/proc/$pid/fd" &&
            grep -E '^(Sig[BIC]|Tracer|Threads)' "/proc/$pid/status"; }
        ask 0
        before=$(state)
        ptrace on --level $level -p "$pid"
        for page in 0 1 2 40; do ask $page; done
        ptrace off
        equal "$(pages_seen)" "0 1 2 40"
        equal "$(state)" "$before"
        ask 3
        kill "$pid"
        wait "$pid" || true
    done
}

@test "on -p and off cut no blocked call short" {
    prepare
    needs attach
    mkfifo in out
    ./unharmed blocked <in >out 2>said &
    local pid=$! to from
    exec {to}>in {from}<out
    eventually grep -q '^1 ' "/proc/$pid/syscall"
    ptrace on --level references -p $pid {to}>&- {from}<&-
    ptrace off
    echo >&"$to"
    equal "$(wc -c <&"$from")" 1048576
    wait $pid
    equal "$(cat said)" $'epoll_wait 1\nwrite 1048576'
}

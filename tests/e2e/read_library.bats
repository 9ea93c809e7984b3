load common

list() {
    "$WORKLOADS/list_records" "$1" "${2:-ptrace.data}"
}

@test "libptrac-read gives the records that print lists" {
    needs faults
    head -c 1M /dev/urandom >pages
    sync pages
    ptrace run --evict pages -- "$WORKLOADS/self_tracing" read=pages name=mine fork touch=150
    equal "$(list records)" "$(records "select serial, time_ns, coalesce(nullif(duration_ns, ''), 0),
        pid, tid, event, address, region, space, offset, flags, coalesce(nullif(pc, ''), '0x0'),
        function, caller from t order by serial")"
    equal "$(list records | grep -c '|mine|')" 100
}

@test "libptrac-read gives stacks, marks, notes and what a trace lacks" {
    needs faults
    ptrace run --stacks full --ring 128 -- sh -c \
        "sleep 5 >/dev/null 2>&1 3>&- & $WORKLOADS/self_tracing mark=one touch=200 mark=two"
    contains "$(list stacks)" "touch;main;"
    run -0 list summary
    equal "${lines[0]}" "$(sql 'select level, records, lost, overwritten from t' ptrace report summary)"
    equal "${lines[*]:1:3}" "whole mark one mark two"
    contains "$output" "note Processes that outlived"
}

@test "libptrac-read goes through many blocks, and numbers the pages" {
    { seq 70000 && seq 50000 && seq 300; } >numbers
    ptrace import --from pages numbers -o ptrace.data
    equal "$("$BUILD/examples/hot_pages")" $'1: 20000 pages\n2: 49700 pages\n3: 300 pages'
    head -c -40 ptrace.data >short
    contains "$(list summary short)" "cut short"
}

@test "libptrac-read refuses what is no trace, and shows only its own names" {
    echo text >text
    run -1 list records text
    contains "$output" "text is not a ptrace trace"
    run -1 list records missing
    contains "$output" "No such file"
    for names in "$(nm -D --defined-only "$BUILD/libptrac-read.so")" \
        "$(nm -g --defined-only "$BUILD/libptrac-read.a")"; do
        contains "$names" ptrac_trace_open
        run -1 grep -vE ' (ptrac_trace_|PTRAC_READ_)|^$|:$' <<<"$names"
    done
}

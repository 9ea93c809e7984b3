#!/usr/bin/env bats
load common

# beyond MESSAGE ARGUMENT...: ptrace refuses the file `input` with little memory and CPU time.
beyond() {
    # AddressSanitizer reserves terabytes.
    local memory=300000
    ! ldd "$BUILD/ptrace" | grep -q asan || memory=unlimited
    run -1 bash -c "ulimit -v $memory -t 60; exec ptrace \"\$@\" input" - "${@:2}"
    contains "$output" "$1"
}

@test "a small zstd file may not expand without end" {
    yes "# $(printf %01000d 0)" | head -c 200M | zstd -q >input
    for format in pages addresses lackey perf-script; do
        beyond 'expands over 1000 times' import --from $format
    done
    beyond 'expands over 1000 times' prefetch
    { echo page && yes "# $(printf %01000d 0)" | head -c 200M; } | zstd -q >input
    beyond 'expands over 1000 times' import --from csv
    head -c 240M /dev/zero | zstd -q >input
    beyond 'expands over 1000 times' import --from oracle
}

@test "lines, rows, call chains and lists have limits" {
    head -c 2M /dev/zero | tr '\0' 1 >input
    for format in pages addresses lackey perf-script csv; do
        beyond 'line 1: the line is longer than 1 MiB' import --from $format
    done
    seq -s , 16385 >input
    beyond 'line 1: the row has more than 16384 columns' import --from csv
    { echo 'a 1 1.0: page-faults: 7f0000001000' && yes $'\t1000 f (/a)' | head -4097; } >input
    beyond 'line 4098: the call chain has more than 4096 frames' import --from perf-script
    yes '0 1 2 3 "/a"' | head -1000001 >input
    beyond 'more than a million ranges' prefetch
}

#!/usr/bin/env bats
# Simulations over real recordings, and against the real kernel.
load common

# within_tenth VALUE EXPECTED [SLACK]
within_tenth() {
    between "$1" $(($2 - $2 / 10 - ${3:-0})) $(($2 + $2 / 10 + ${3:-0}))
}

# predicted FILE ADVICE: prints major faults and bytes read, as the workload does.
predicted() {
    sql "select major_faults || ' ' || bytes_read from t where file = '$SCRATCH/$1'" \
        ptrace sim readahead --advice "$2"
}

@test "a faults trace runs PTRAC's simulations, and says how to record for the rest" {
    needs faults
    ptrace run -- /usr/bin/python3 -c 1
    run -0 ptrace sim group-swap
    contains "$output" "are repeats"
    contains "$output" "ptrace run --level references -- /usr/bin/python3 -c 1"
    equal "$(sql "select sum(saved) = 2 * max(saved), max(saved) > 100, count(*) > 3 from t" \
        ptrace sim group-swap)" "1|1|1"
    between "$(sql "select count(*) from t where swaps > 0" ptrace sim deferred-cache)" 4 8
    run -1 ptrace sim curve
    contains "$output" "ptrace run --level references -- /usr/bin/python3 -c 1"
    run -1 ptrace sim readahead
    contains "$output" "ptrace run --level touches -- /usr/bin/python3 -c 1"
}

@test "case 18: a scan of a mapped database needs little memory, and a walk in index order all" {
    needs references
    sqlite3 db "create table t(k, v); create index i on t(k);
        insert into t select value * value * 7919 % 1000003, zeroblob(400)
        from generate_series(1, 30000)"
    pages=$(($(stat -c %s db) / 4096))
    enough="select memory_pages from t where landmark like '%enough'"
    record=(ptrace run --level references --window 128 -- sqlite3 -readonly -mmap 1000000000 db)

    "${record[@]}" "select sum(length(v)) from t not indexed"
    between "$(sql "select max(misses) from t" ptrace sim curve --region db)" $((pages * 8 / 10)) $((pages * 2))
    between "$(sql "$enough" ptrace sim curve)" 128 512
    has_swap || contains "$(ptrace sim curve)" "Left out, as their re-use was not watched: ["
    contains "$(ptrace sim lru --memory 64)" "no larger than the window"

    "${record[@]}" "select sum(length(v)) from t indexed by i where k >= 0"
    between "$(sql "$enough" ptrace sim curve)" $((pages * 8 / 10)) $((pages * 12 / 10))
    contains "$(ptrace sim curve)" "Knee at"

    ptrace run --sample 1/4 "${record[@]:2}" "select sum(length(v)) from t indexed by i where k >= 0"
    between "$(sql "$enough" ptrace sim curve)" $((pages * 7 / 10)) $((pages * 13 / 10))
    contains "$(ptrace sim curve)" "results are rough"
    contains "$(ptrace sim group-swap)" "sampled pages alone"
    run -1 ptrace sim readahead
    contains "$output" "needs every page"
}

# predicts PATTERN N ADVICE...: one trace of the pattern predicts an untraced run with each advice.
predicts() {
    ptrace run --level touches -- "$WORKLOADS/read_mapped" file normal "$1" "$2"
    for advice in "${@:3}"; do
        read -r faults bytes < <("$WORKLOADS/read_mapped" file "$advice" "$1" "$2")
        read -r predicted_faults predicted_bytes < <(predicted file "$advice")
        within_tenth "$predicted_bytes" "$bytes"
        within_tenth "$predicted_faults" "$faults" 2
    done
}

@test "case 19: readahead predicts the kernel on random, strided and sequential reads" {
    needs touches
    head -c 256M /dev/zero >file
    predicts random 3125 normal random
    truncate -s 32M file
    predicts random 40 normal sequential
    predicts stride 300 normal sequential random
    predicts stride 7 normal sequential
    predicts stride 1 normal sequential
}

@test "readahead predicts a real program's cold start" {
    needs touches
    cp "$(realpath /usr/bin/python3)" python
    export PYTHONHOME=/usr
    sync python
    dd if=python iflag=nocache count=0 status=none
    ./python -c 1
    bytes=$(sql "select resident * $(getconf PAGESIZE) from t limit 1" ptrace pages python)
    ptrace run --level touches -- ./python -c 1
    read -r _ predicted_bytes < <(predicted python normal)
    within_tenth "$predicted_bytes" "$bytes"
}

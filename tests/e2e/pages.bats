load common

@test "a process's pages are counted by region, in a 1 TiB mapping too" {
    coproc "$WORKLOADS/page_states"
    read -r <&"${COPROC[0]}"
    local pid=$COPROC_PID input=${COPROC[1]}
    run -0 sql "select pages, resident, swapped, wired, huge, dirty from t
        where region like '/memfd:%' order by region" ptrace pages -p "$pid"
    equal "${lines[0]}" "20|8|0|8|0|8"
    equal "${lines[1]}" "$((2 ** 40 / $(getconf PAGESIZE)))|1|0|0|0|1"
    equal "${lines[2]}" "100|30|0|0|0|30"
    contains "$(ptrace pages -p "$pid")" "[stack]"
    exec {input}>&-
    wait "$pid"
}

@test "a file's pages are counted without bringing any in" {
    dd if=/dev/zero of=file bs="$(getconf PAGESIZE)" count=64 conv=fsync status=none
    equal "$(sql 'select pages, resident from t' ptrace pages file)" "64|64"
    dd if=file iflag=nocache count=0 status=none
    equal "$(sql 'select pages, resident from t' ptrace pages file)" "64|0"
    equal "$(sql 'select pages, resident from t' ptrace pages file)" "64|0"
}

@test "empty and sparse files have no resident pages" {
    touch empty
    truncate -s 1T sparse
    equal "$(sql 'select sum(resident), count(*) from t' ptrace pages empty sparse)" "0|2"
}

@test "residency is unknown where the kernel would lie" {
    needs_root
    dd if=/dev/zero of=file bs=4096 count=64 conv=fsync status=none
    chmod 644 file
    dd if=file iflag=nocache count=0 status=none
    # A few kernels tell anyone the truth.
    [[ $(sql 'select resident from t' as_user ptrace pages file) =~ ^(unknown|0)$ ]]
}

@test "bad arguments are named, and the good files still listed" {
    echo text >file
    mkfifo pipe
    run -1 ptrace pages missing pipe file --format csv
    contains "$output" "cannot open missing"
    contains "$output" "pipe is not a regular file"
    contains "$output" "file,1,"
    run -1 ptrace pages -p 2147483647
    contains "$output" "there is no process"
    run -2 ptrace pages
    run -2 ptrace pages -p $$ file
}

@test "another user's process is refused" {
    needs_root
    run -1 as_user ptrace pages -p $$
    contains "$output" "Permission denied"
}

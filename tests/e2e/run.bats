#!/usr/bin/env bats
# How `ptrace run` treats the command, its files and bad input.
load common

@test "the command keeps its input, output, environment and status" {
    # shellcheck disable=SC2016
    run -7 --separate-stderr env WORD=hi ptrace run -- sh -c 'cat; echo "$WORD"; exit 7' <<<there
    equal "$output" $'there\nhi'
    run -143 ptrace run -- sh -c 'kill $$'
}

@test "the command inherits no descriptor, signal mask or limit of ours" {
    local look='ls /proc/self/fd; grep -E "^Sig(Blk|Ign)" /proc/self/status; ulimit -n'
    ulimit -Sn 500
    equal "$(ptrace run -- sh -c "$look")" "$(sh -c "$look")"
}

@test "a signal sent to ptrace reaches the command" {
    ptrace run -- sh -c 'trap "exit 9" TERM; touch ready; while :; do sleep 0.05; done' 3>&- &
    until [[ -e ready ]]; do sleep 0.02; done
    kill $!
    wait $! || status=$?
    equal "$status" 9
}

@test "a command that cannot run leaves the earlier trace alone" {
    ptrace run -- true
    cp ptrace.data earlier
    touch plain
    run -127 ptrace run -- no-such-command
    contains "$output" no-such-command
    run -126 ptrace run -- ./plain
    run -125 ptrace run
    run -125 ptrace run --level deepest -- true
    run -125 ptrace run --evict missing -- true
    run -125 ptrace run --ring 1000000000000 -- true
    cmp ptrace.data earlier
    equal "$(echo ptrace.data*)" ptrace.data
}

@test "the previous trace is kept, and traces are private" {
    ptrace run -- true
    cp ptrace.data earlier
    ptrace run -- true
    cmp ptrace.data.old earlier
    equal "$(stat -c %a ptrace.data)" 600
}

@test "a symbolic link, a folder or a missing folder is refused as the trace" {
    echo precious >victim
    ln -s victim link
    for path in link . missing/trace; do
        run -125 ptrace run -o $path -- touch ran
    done
    equal "$(cat victim)" precious
    [[ ! -e ran ]]
}

@test "a full disk stops the recording, not the program, and what fitted is readable" {
    needs faults
    run -125 ptrace run -o /dev/full -- true
    contains "$output" "No space left"
    shuf -i 0-99999 >pages # a trace of these cannot be compressed to fit
    run -125 bash -c "ulimit -f 128
        ptrace run -- sh -c 'sleep 1; $WORKLOADS/reuse replay 100000 <pages; echo finished'"
    contains "$output" finished
    contains "$output" "cut short"
    between "$(sql 'select records from t' ptrace report summary)" 1 200000
}

@test "a killed recorder leaves the program running and the trace readable" {
    needs faults
    # shellcheck disable=SC2016
    run -137 ptrace run -- sh -c "$WORKLOADS"'/storm 500; sleep 1; kill -9 $PPID; sleep 0.1; echo survived'
    contains "$output" survived
    equal "$(records "select count(*) from t" --function 'touch_pages*' --space anon)" 500
    contains "$(ptrace report 2>&1)" "cut short"
}

@test "truncated, corrupt and newer traces each get their message" {
    needs faults
    ptrace run -o whole -- "$WORKLOADS/storm" 100000
    local size
    size=$(stat -c %s whole)
    head -c $((size * 3 / 4)) whole >ptrace.data
    run -0 ptrace report
    contains "$output" "cut short"
    between "$(sql 'select records from t' ptrace report summary)" 1 99999

    cp whole ptrace.data
    printf 'damage' | dd of=ptrace.data bs=1 seek=$((size * 3 / 4)) conv=notrunc status=none
    run -1 ptrace report
    contains "$output" touch_pages
    [[ $output == *damaged* || $output == *corrupt* ]]

    printf '\x63' | dd of=ptrace.data bs=1 seek=8 conv=notrunc status=none
    run -1 ptrace print
    contains "$output" "version 99"
    echo "some text, long enough" >ptrace.data
    run -1 ptrace print
    contains "$output" "not a ptrace trace"
}

@test "marks inside the command divide the trace, and ptrace itself is not in it" {
    needs faults
    ptrace run -- sh -c "$WORKLOADS/storm 100; ptrace mark middle; $WORKLOADS/storm 200"
    equal "$(records "select count(*) from t" --function 'touch_pages*' --space anon --since middle)" 200
    equal "$(records "select count(*) from t" --function 'touch_pages*' --space anon --until middle)" 100
    equal "$(records "select count(*) from t" --region ptrace)" 0
}

@test "a trace of format version 1 opens whole" {
    cp "$DATA/version-1.trace" ptrace.data
    equal "$(ptrace report summary --format json | jq -c '.trace | [.state, .records]')" '["whole",728]'
    equal "$(records 'select sum(time_ns), sum(offset), count(distinct address), count(distinct pc) from t')" \
        '12777657326|234768432|727|378'
    equal "$(records "select count(*) from t where caller like 'touch_%'" --space anon)" 250
}

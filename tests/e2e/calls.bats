#!/usr/bin/env bats
# shellcheck disable=SC2154
load common

trace_calls() {
    needs faults
    ptrace run --calls -- "$WORKLOADS/calls" "$@"
}

# cost COLUMNS FUNCTION OPTION...
cost() {
    sql "select $1 from t where function = '$2'" ptrace report functions "${@:3}"
}

# Each caller of the functions, with its count of calls.
callers() {
    sql 'select caller || ":" || calls from t where calls order by 1' ptrace report callers --of "$1" | xargs
}

is_balanced() {
    equal "$(sql 'select count(distinct records) from t' ptrace report by event --event enter,exit)" 1
    equal "$(sql 'select lost from t' ptrace report summary)" 0
}

@test "counts are exact under recursion, and time counts once" {
    # More calls than the shared memory holds, so the program must wait for the recorder.
    equal "$(trace_calls recursion 28)" 317811
    equal "$(cost calls fib)" 1028457
    equal "$(callers fib)" "fib:1028456 recursion:1"
    equal "$(sql 'select max(inclusive_share) <= 1 from t' ptrace report functions)" 1
    equal "$(cost 'inclusive_run_ns = run_ns, error_ns >= 0' fib)" "1|1"
    contains "$(ptrace report functions)" "taken off the times"
    is_balanced
}

@test "a recursion may be very deep" {
    trace_calls deep 50000
    equal "$(cost calls descend --inclusive)" 50001
    equal "$(sql 'select max(depth) from t where calls' ptrace report tree)" 50003
}

@test "each thread has its own counts" {
    trace_calls threads 50000
    equal "$(cost calls leaf --threads --sort calls | xargs)" "200000 150000 100000 50000"
    equal "$(callers leaf)" worker:500000
    is_balanced
}

@test "more threads may come and go than there are buffers" {
    trace_calls brief 2200
    equal "$(cost calls leaf)" 2200
}

@test "longjmp ends the calls that it leaves" {
    trace_calls jump 100
    equal "$(callers jumper)" "jump:100 jumper:200"
    equal "$(callers after_jump)" jump:100
    is_balanced
}

@test "so does an exception, from either compiler, inlined or not" {
    needs faults
    for compiler in 'g++ -O0' 'g++ -O2' 'clang++ -O2'; do
        $compiler -finstrument-functions -o throws "$ROOT/tests/programs/throws.cc"
        ptrace run --calls -- ./throws
        equal "$(callers 'thrower*')" "catcher:100 thrower:200"
        equal "$(callers 'after_catch*')" catcher:100
        is_balanced
    done
}

@test "an exit or a kill in mid-call ends the open calls" {
    needs faults
    for ending in 0:3 9:137; do
        run "-${ending#*:}" trace_calls quit "${ending%:*}"
        equal "$(records 'select event, function from t order by serial' --event enter,exit | xargs)" \
            "enter|main enter|quit enter|leaf exit|leaf enter|quitter exit|quitter exit|quit exit|main"
    done
}

@test "a sleeping function has real time but no run time" {
    trace_calls rest
    between "$(cost real_ns sleeper)" 100000000 60000000000
    between "$(cost run_ns sleeper)" 0 20000000
    between "$(cost run_ns spinner)" 45000000 "$(cost real_ns spinner)"
    between "$(records 'select duration_ns from t' --event exit --function sleeper)" 99990000 60000000000
    equal "$(cost 'count(*)' spinner --within sleeper)" 0
}

@test "faults land on the call that took them, also an inlined one" {
    trace_calls faults 500
    for function in toucher inlined_toucher filler leaf; do
        counts+=("$(cost page_ins "$function" --space anon)")
    done
    equal "${counts[*]}" "500 500 500 "
    equal "$(sql 'select function, inclusive_page_ins from t' ptrace report tree --space anon --match memset --root main | xargs)" \
        "main|1500 faults|1500 filler|500 memset|500"
}

@test "a handler's calls are exact, though it interrupts the hooks" {
    handled=$(trace_calls signals 300000)
    ((handled > 0))
    equal "$(cost calls handler) $(callers leaf)" "$handled interrupted:300000"
    is_balanced
}

@test "calls are followed through fork and exec, for any user" {
    needs faults
    cp "$WORKLOADS/calls" .
    as_user true
    [[ ! -d user ]] || cp "$BUILD/libptrac.so.1" user
    as_user ptrace run --calls -- ./calls forks 5000
    equal "$(callers worker) $(callers in_child)" "forks:1 in_child:1 forks:1"
    equal "$(cost calls leaf) $(cost calls fib)" "10000 15"
}

@test "the trace names an instrumented child that lost the hooks, and no other" {
    needs faults
    for name in kept bare unset; do cp "$WORKLOADS/calls" $name; done
    ptrace run --calls -- sh -c './kept forks 5; env -i ./bare forks 5; env -i /bin/true
                                 env -u LD_PRELOAD ./unset forks 5'
    equal "$(ptrace report | grep -oP 'No call of \K\w+' | sort -u | xargs)" "bare exe unset"
    equal "$(cost calls leaf)" 10
}

@test "calls go together with samples and the level touches" {
    needs touches
    ptrace profile --calls --level touches -- "$WORKLOADS/calls" rest
    equal "$(cost 'calls, samples > 50' spinner)" "1|1"
    equal "$(sql 'select count(*) from t' ptrace report transitions --of function --event enter)" 3
}

@test "the program goes on if the recorder is killed" {
    needs faults
    mkfifo input output
    ptrace run --calls -- "$WORKLOADS/calls" outlive 30 <input >output 3>&- &
    exec 7>input 8<output
    read -r line <&8
    kill -KILL $!
    exec 7>&-
    read -r -t 60 line <&8
    equal "$line" 832040
}

@test "a program without instrumentation gets a message that says what to do" {
    needs faults
    run -0 ptrace run --calls -- true
    contains "$output" "build the program with -finstrument-functions"
    run -1 ptrace report tree
    contains "$output" "-finstrument-functions"
}

@test "a static program is followed if it links the hooks" {
    needs faults
    cc -O2 -static -pthread -finstrument-functions -o static "$ROOT/tests/workloads/calls.c" "$BUILD/libptrac.a"
    equal "$(./static recursion 10)" 55
    ptrace run --calls -- ./static recursion 10
    equal "$(cost calls fib)" 177
}

@test "libptrac pauses and resumes faults, calls and their time" {
    needs faults
    cc -O2 -I"$ROOT/include" -finstrument-functions -o pausing "$ROOT/tests/workloads/measuring.c" "$BUILD/libptrac.a"
    equal "$(./pausing pause)" "0 0"
    equal "$(ptrace run --calls -- ./pausing pause)" "1 1"
    for function in before_pause in_pause after_pause; do
        costs+=("$(cost 'calls, inclusive_page_ins / 100' "$function")")
    done
    equal "${costs[*]}" "1|1  1|3"
    elapsed=$(sql 'select elapsed_ns from t' ptrace report summary)
    between "$(cost inclusive_real_ns main)" 1 $((elapsed - 200000000))
    contains "$(ptrace report)" "paused its recording"
}

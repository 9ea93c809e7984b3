load common

self() {
    "$WORKLOADS/self_tracing" "$@"
}

# The faults of the workload's `touch` step.
touched() {
    records "select count(*) from t where function = 'touch' and space = 'anon'" "$@"
}

touched_regions() {
    records "select group_concat(row, ' ') from (select region || ':' || count(*) as row from t
        where function = 'touch' and space = 'anon' group by region order by region)" "$@"
}

eventually() {
    for _ in {1..600}; do
        "$@" && return
        sleep 0.05
    done
    false
}

# The recorder that holds this trace open.
recorder_of() {
    find /proc/[0-9]*/fd -lname "$SCRATCH/$1" 2>/dev/null | cut -d/ -f3 | sort -u
}

@test "only the piece between on and off is recorded" {
    needs faults
    run -0 self touch=50 on touch=300 off touch=70
    equal "$output" $'on 0\noff 0'
    equal "$(touched)" 300
    between "$(records 'select count(*) from t')" 300 330
    equal "$(records 'select count(distinct pid) from t')" 1
    run -0 ptrace report summary
    contains "$output" self_tracing
    lacks "$output" "cut short"
}

@test "a program records one piece after another, but not two at once" {
    needs faults
    run -0 self off on=a touch=10 on=c off on=b touch=20 off
    contains "${lines[0]}" "off failed: tracing is not on"
    contains "${lines[2]}" "on failed: tracing is already on"
    equal "$(touched -i a) $(touched -i b)" "10 20"
    [[ ! -e c ]]
}

@test "marks divide the recording, from any thread" {
    needs faults
    run -0 self on touch=10 mark=one touch=20 mark=two touch=40 threads off
    equal "${lines[1]}" "mark 1"
    equal "$(touched --until one) $(touched --since one --until two) $(touched --since two)" "10 20 40"
    equal "$(touched --since 'from a thread')" 0
}

@test "a region's name covers its bytes, through mprotect and fork, until it is taken away" {
    needs faults
    run -0 self on name=first touch=30 protect=20 touch=90 name=second touch=5 fork touch=6 \
        name touch=7
    equal "$(touched_regions)" "[anon]:27 first:100 second:11"
    equal "$(records 'select min(offset), max(offset) from t' --region first)" \
        "0|$((99 * $(getconf PAGESIZE)))"
}

@test "munmap ends a region's name" {
    needs tracepoints
    run -0 self on name=first touch=30 map-again=70 touch=70 off
    equal "$(touched_regions)" "[anon]:70 first:30"
}

@test "marks and names reach ptrace run" {
    needs faults
    run -0 --separate-stderr ptrace run -- "$WORKLOADS/self_tracing" touch=9 mark=go name=mine touch=60
    equal "$output" $'mark 1\nname 1'
    equal "$(touched_regions --since go)" mine:60
}

@test "a program's own recording and the shell's both see it, and end apart" {
    needs faults
    run -0 --separate-stderr bash -c "ptrace on -o shell &&
        $WORKLOADS/self_tracing on=own mark=go name=mine touch=60 off touch=1 &&
        ptrace status >/dev/null && ptrace off"
    equal "$output" $'on 0\nmark 2\nname 2\noff 0'
    equal "$(touched_regions -i own --since go) $(touched_regions -i shell --since go)" "mine:60 mine:61"
}

@test "programs that record themselves at once keep apart, and ptrace off leaves them alone" {
    needs faults
    self on=a mark=a await=go touch=11 off >a.out 3>&- &
    local first=$!
    self on=b mark=b await=go touch=22 off >b.out 3>&- &
    eventually grep -q mark a.out
    eventually grep -q mark b.out
    run -1 ptrace off
    run -1 ptrace mark stray
    equal "$(self mark=stray name=stray)" $'mark 0\nname 0'
    run -0 self on=a
    contains "$output" "a is being recorded to"
    touch go
    wait "$first" $!
    equal "$(cat a.out b.out | xargs)" "on 0 mark 1 off 0 on 0 mark 1 off 0"
    equal "$(touched -i a --since a) $(touched -i b --since b)" "11 22"
    run ! ptrace print -i a --since b
}

@test "without a recording, marks and names do nothing; bad ones are refused" {
    run -0 self mark=x name=y mark mark= "mark=$(printf %01025d 0)" name= name-too-much=z
    equal "${lines[*]:0:2}" "mark 0 name 0"
    equal "$(grep -c 'failed: a name must have 1 to 1024 bytes' <<<"$output")" 4
    contains "${lines[6]}" "beyond the address space"
    equal "$(ls "$XDG_RUNTIME_DIR")" ""
}

@test "the program sees no child and no SIGCHLD, with a timer running, and as a subreaper too" {
    needs faults
    local expected=$'on 0\nchildren 0 signals 0\nmark 1\noff 0\nchildren 0 signals 0'
    equal "$(self timer on children mark=x off children=all)" "$expected"
    equal "$(self subreaper timer on children mark=x touch=5 off children=all)" "$expected"
    equal "$(touched)" 5
    equal "$(self subreaper on=no/such children=all | tail -1)" "children 0 signals 0"
}

@test "options are those of ptrace on" {
    needs touches
    head -c $((64 * $(getconf PAGESIZE))) /dev/urandom >pages
    run -0 self subreaper option=--level option=touches on read=pages off children=all
    equal "$output" $'on 0\noff 0\nchildren 0 signals 0'
    equal "$(records 'select count(*) from t' --region pages)" 64
}

@test "a recording that cannot start says why, prints nothing and keeps the earlier trace" {
    needs faults
    echo earlier >ptrace.data
    run -0 --separate-stderr self option=--stacks=some on off
    contains "${lines[0]}" "on failed: --stacks"
    # shellcheck disable=SC2154 # set by run
    equal "$stderr" ""
    contains "$(self option=--bogus on)" "unrecognized option '--bogus'"
    contains "$(self option=--all on)" "a program traces only itself"
    contains "$(self on=no/such)" "cannot write no/such: No such file or directory"
    contains "$(PTRAC_RECORDER=/no/such self on)" "cannot run the recorder, /no/such: No such file"
    contains "$(PTRAC_RECORDER=true self on)" "the recorder ended as it started"
    equal "$(cat ptrace.data)" earlier
    run -1 ptrace on --library </dev/null
    contains "$output" "is for libptrac"
}

@test "the trace is complete after an exit without off, and after a crash" {
    needs faults
    self on touch=33
    run -0 ptrace report summary
    lacks "$output" "cut short"
    equal "$(recorder_of ptrace.data)" ""
    equal "$(touched)" 33
    run -137 self on=crashed touch=44 crash
    eventually flock -n crashed true
    equal "$(touched -i crashed)" 44
    lacks "$(ptrace report summary -i crashed)" "cut short"
}

@test "a recorder that is ended or killed leaves the program running, and off says so" {
    needs faults
    for case in "TERM:a signal ended the recording" "KILL:the recorder was killed"; do
        rm -f go out
        self on await=go mark=late off >out 3>&- &
        eventually grep -qs "on 0" out
        kill "-${case%%:*}" "$(recorder_of ptrace.data)"
        eventually flock -n ptrace.data true
        touch go
        wait $!
        contains "$(<out)" $'mark 0\noff failed: '"${case#*:}"
    done
}

@test "a program may close our descriptor, or its standard streams" {
    needs faults
    run -0 self on replace-descriptors=victim mark=x touch=12 off
    equal "$output" $'on 0\nmark 1\noff 0'
    [[ ! -s victim ]]
    equal "$(touched --since x)" 12
    self on mark=y touch=13 off <&- >&- 2>&-
    equal "$(touched --since y)" 13
}

@test "it works for a user, and for a program that gives up root" {
    needs_root
    run -0 self on setuid=65534 mark=x touch=14 off
    equal "$output" $'on 0\nmark 1\noff 0'
    equal "$(touched --since x)" 14
    cp "$WORKLOADS/self_tracing" .
    run -0 as_user ./self_tracing on=user.data name=mine touch=15 off
    equal "$(records 'select count(*) from t' -i user.data --region mine)" 15
}

@test "the library needs libc alone, and shows only its own names" {
    equal "$(readelf -d "$BUILD/libptrac.so" | grep NEEDED | grep -cvE 'libc\.so|ld-linux')" 0
    for names in "$(nm -D --defined-only "$BUILD/libptrac.so")" "$(nm -g --defined-only "$BUILD/libptrac.a")"; do
        contains "$names" ptrac_on
        run -1 grep -vE ' (A |ptrac_|__cyg_profile_func_)|^$|:$' <<<"$names"
    done
}

@test "the example names its memory and its phases" {
    needs faults
    run -0 "$BUILD/examples/phases"
    local pages=$((2 ** 20 / $(getconf PAGESIZE)))
    between "$(records 'select count(*) from t' -i phases.data --region table --until copy)" \
        $((pages - 1)) "$pages"
    equal "$(records 'select distinct caller from t' -i phases.data --region copy --since copy)" copy_half
}

#!/usr/bin/env bats
# Kills, full disks, closed pipes and the terminal's keys leave no process behind and lose no trace.
load common

export PYTHONDONTWRITEBYTECODE=1 PYTHONPATH=$BATS_TEST_DIRNAME

state_of() {
    ptrace report summary -i "$1" --format json | jq -r .trace.state
}

# Fails unless all that the script starts comes to an end.
all_ends() {
    python3 -c 'import family, subprocess, sys
status = subprocess.call(["bash", "-ec", sys.argv[1]])
family.until(family.all_have_ended, "it hangs")
sys.exit(status)' "$1"
}

@test "the recorder, the program or the shell may be killed at any moment" {
    needs references
    python3 "$BATS_TEST_DIRNAME/random_kills.py" 1 "${KILLS:-12}"
}

@test "Ctrl-Z, fg, Ctrl-C and a closed window work at every level" {
    needs references
    for level in faults touches references; do
        python3 "$BATS_TEST_DIRNAME/terminal_keys.py" "--level $level"
        equal "$(state_of run.data) $(state_of on.data) $(state_of suspended.data)" "whole whole whole"
    done
}

@test "when run and doctor return, no process of theirs is left" {
    needs touches
    python3 -c 'import family, subprocess
for command in "run -- true", "run --level touches -- true", "doctor":
    subprocess.call(["ptrace", *command.split()])
    assert not family.descendants(), command'
}

@test "an on whose shell has died does not trace whoever adopted it" {
    # shellcheck disable=SC2016
    all_ends 'setsid bash -c "(while kill -0 \$\$; do sleep 0.02; done; exec ptrace on) 2>said &"'
    contains "$(cat said)" "no shell called"
}

@test "a recorder whose runtime folder is removed completes its trace and ends" {
    needs faults
    # shellcheck disable=SC2016
    all_ends 'ptrace on; rm -r "$XDG_RUNTIME_DIR/ptrace"; timeout 50 flock ptrace.data true'
    equal "$(state_of ptrace.data)" whole
}

@test "recordings that are cut short never push out the last whole trace" {
    needs faults
    ptrace run -- true
    cp ptrace.data whole
    shuf -i 0-49999 >pages # a trace of these cannot be compressed to fit
    for _ in 1 2 3; do
        run -125 bash -c "ulimit -f 32; ptrace run -- $WORKLOADS/reuse replay 50000 <pages"
    done
    cmp ptrace.data.old whole
    equal "$(state_of ptrace.data.cut)" "$(state_of ptrace.data)"
    run -125 bash -c "ulimit -f 0; ptrace run -- touch ran 2>&1"
    contains "$output" "File too large"
    equal "$(echo ran* .ptrace* ptrace.data*)" "ran* .ptrace* ptrace.data ptrace.data.cut ptrace.data.old"
}

@test "on a full disk, on and off, a flight recorder and every -o fail cleanly" {
    needs_root
    needs faults
    mkdir small
    shuf -i 0-49999 >pages
    cat >script <<'END'
mount -t tmpfs -o size=64k none small
cd small
ptrace run -- true
cp ptrace.data ../whole
for options in "" "--ring 50000"; do
    ptrace on $options
    "$WORKLOADS/reuse" replay 50000 <../pages
    ptrace off && exit 1
    cmp ptrace.data.old ../whole
    ptrace report >/dev/null
    rm ptrace.data
    cp ../whole ptrace.data
done
echo earlier >out
cat /dev/zero >filler || true
for command in print "print --append" html "export --to folded" meter run on; do
    [[ $command == @(meter|run) ]] && program=true || program=
    ptrace $command -o out $program 2>../said && exit 1
    grep -q "No space left" ../said
done
[[ $(cat out) == earlier && $(echo $(ls -A)) == "filler out ptrace.data ptrace.data.old" ]]
cd .. && umount small
END
    all_ends 'unshare --mount bash -O extglob -ex script'
}

@test "a killed command leaves no half-written file" {
    # shellcheck disable=SC2016
    run -137 ptrace meter -o counts -- sh -c 'kill -9 $PPID'
    # shellcheck disable=SC2016
    run -137 ptrace run --trials 2 -- sh -c 'kill -9 $PPID'
    equal "$(ls -A)" runtime
}

@test "a command whose reader has gone ends, whether or not SIGPIPE is ignored" {
    needs faults
    mkfifo pipe
    ptrace on
    "$WORKLOADS/storm" 100
    for handling in default ignore; do
        for command in print "print --follow" report "sim lru" advise "html -o -" status runs doctor \
            "export --to folded -o -" "diff ptrace.data ptrace.data" "pages /bin/sh" "meter -o - true"; do
            run bash -c "exec 8<>pipe >pipe 8<&-; timeout 60 env --$handling-signal=PIPE ptrace $command"
            [[ $status =~ ^(0|1|125|141)$ ]]
        done
    done
    ptrace off
}

@test "closed standard streams and broken pipes harm no recording" {
    needs faults
    mkfifo pipe
    for streams in '<&- >&- 2>&-' '>&9 2>&9'; do
        all_ends "exec 8<>pipe 9>pipe 8<&-
            ptrace run --cold -o run.data -- sh -c '$WORKLOADS/storm 100 >/dev/null' $streams
            ptrace on -o on.data $streams
            ptrace status $streams || true
            ptrace mark here $streams
            $WORKLOADS/storm 100
            ptrace meter -- true $streams || true
            ptrace off $streams || true"
        for trace in run.data on.data; do
            equal "$(state_of $trace)" whole
            equal "$(records 'select count(*) from t' -i $trace --function 'touch_pages*' --space anon)" 100
        done
    done
    equal "$(ptrace run -- sh -c 'ls /proc/$$/fd' <&- 2>&-)" "$(sh -c 'ls /proc/$$/fd' <&- 2>&-)"
}

#!/usr/bin/env bats
# The traced program computes what it would have computed.
load common
load levels

LEVELS=("--level touches" "--level references --window 16")

# at_each_level CHECK [COMMAND...]: with system-call stops, and with doorbells.
at_each_level() {
    for level in "${LEVELS[@]}"; do
        same_as_untraced "$level" ./unharmed "$@"
        same_as_untraced "$level" ./unharmed "$1" busy "${@:2}"
    done
}

@test "read() into untouched buffers, and a SIGSEGV handler of the program's own" {
    prepare references
    same_as_untraced "--level faults" ./unharmed own-handler
    at_each_level own-handler
    WHO=as_user at_each_level own-handler
}

@test "ignored signals give no EINTR, no short write and no endless timeout" {
    prepare references
    same_as_untraced "${LEVELS[0]}" ./unharmed ignored-signals busy
    same_as_untraced "${LEVELS[1]}" ./unharmed ignored-signals
}

@test "a handled signal still gives EINTR" {
    prepare references
    at_each_level handled-signal
}

@test "SIGSTOP, SIGTSTP and SIGCONT work as untraced" {
    prepare references
    for level in "${LEVELS[@]}"; do
        same_as_untraced "$level" ./unharmed job-control
    done
}

@test "a restartable sequence is still aborted" {
    prepare references
    same_as_untraced "${LEVELS[1]} --interval 1ms" ./unharmed restartable
}

@test "a thread that is not the leader may exec, and no descriptor is left behind" {
    prepare references
    at_each_level thread-exec ./unharmed identity
}

@test "a program's own seccomp filter does not kill it" {
    prepare references
    at_each_level sandbox ./unharmed identity
    WHO=as_user at_each_level sandbox ./unharmed identity
    contains "$(ptrace report)" "seccomp filter"
}

@test "a set-uid program keeps its privilege, and the trace says that it was let go" {
    needs_root
    prepare references
    install -m 4755 -o daemon unharmed privileged
    equal "$(as_user ./privileged identity | cut -d, -f1)" "euid $(id -u daemon)"
    WHO=as_user at_each_level execute ./privileged identity
    contains "$(ptrace report)" "privileged would lose its privileges"
}

@test "gdb and strace work" {
    prepare
    run -0 ptrace run --level touches -- gdb -q -batch -ex run --args ./unharmed identity
    contains "$output" "exited normally"
    contains "$(ptrace report)" "asked to be debugged"
    run -0 ptrace run --level references -- strace -e trace=dup ./unharmed identity
    contains "$output" "dup(2)"
}

@test "LeakSanitizer works" {
    needs touches
    gcc -w -fsanitize=address -o leaky -x c - <<<'void *malloc(), *volatile p;
        int main() { for (int i = 0; i < 3000; i++) getppid(); p = malloc(7); p = malloc(7); }'
    run ptrace run --level touches -- env -u ASAN_OPTIONS ./leaky
    contains "$output" "7 byte(s) leaked"
}

@test "a 32-bit program runs, with a note" {
    needs touches
    # shellcheck disable=SC2016
    gcc -m32 -nostdlib -static -o old -x assembler - <<<'.globl _start
        _start: mov $1, %eax; mov $7, %ebx; int $0x80'
    run ./old
    ((status == 7)) || skip "needs a kernel that runs 32-bit programs"
    run -7 ptrace run --level touches -- ./old
    contains "$(ptrace report)" "32-bit"
}

# kill_while_blocked recorder|supervisor OPTIONS...
kill_while_blocked() {
    # shellcheck disable=SC2016
    coproc ptrace run "${@:2}" -- sh -c 'echo $$; exec ./reuse serve pages $0' "${HOW:-private}"
    local recorder=$COPROC_PID to from victim
    exec {to}>&"${COPROC[1]}" {from}<&"${COPROC[0]}"
    read -r PROGRAM <&"$from"
    echo 0 >&"$to" && read -r FIRST_ANSWER <&"$from"
    eventually grep -q '^State:.S' "/proc/$PROGRAM/status"
    [[ $1 == recorder ]] && victim=$recorder || victim=$(tracer_of "$PROGRAM")
    kill -KILL "$victim"
    eventually is_untraced "$PROGRAM"
    echo 1 >&"$to" && read -r <&"$from"
    equal "$REPLY" "$FIRST_ANSWER"
    kill "$PROGRAM"
    wait "$recorder" || true
}

@test "the program goes on untraced when the recorder is killed" {
    prepare references
    kill_while_blocked recorder --level touches
    kill_while_blocked recorder --level references --window 16
}

@test "a read-only shared mapping cannot be made writable, while it is traced or afterwards" {
    prepare
    for HOW in "shared" "shared closed moved busy"; do
        kill_while_blocked recorder --level touches
        equal "$FIRST_ANSWER" "Permission denied"
    done
}

@test "the program goes on when the supervisor is killed, and the trace says so" {
    prepare references
    kill_while_blocked supervisor --level references --window 16
    contains "$(ptrace report)" "supervisor"
}

@test "the torture workload finishes right, and survives a killed recorder" {
    needs references
    "$ROOT/scripts/torture" 2 "--level touches" "--level references --window 32"
}

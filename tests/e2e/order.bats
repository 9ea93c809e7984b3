#!/usr/bin/env bats
# shellcheck disable=SC2154 # `run` sets $stderr
load common

setup_file() {
    "$ROOT/tests/workloads/many-functions.sh" 2000 200 |
        gcc -x c -O0 -fPIE -ffunction-sections -c -o "$BATS_FILE_TMPDIR/many.o" -
}

link_many() {
    gcc "$BATS_FILE_TMPDIR/many.o" "$@"
}

# same_when_ordered SITUATION: the workload does what it does untraced, and all its steps are listed.
same_when_ordered() {
    "$WORKLOADS/first_calls" "$1" >expected
    ptrace order -o list -- "$WORKLOADS/first_calls" "$1" >got
    diff expected got
    equal "$(grep -c '^step_' list)" 1000
}

@test "the order file has the 100 called functions in call order, and no neighbours" {
    for flags in "-pie" "-no-pie -fuse-ld=gold" "-pie -fuse-ld=lld" "-static"; do
        # shellcheck disable=SC2086
        link_many $flags -o many
        ptrace order -o list -- ./many >called
        equal "$(wc -l <called)" 100
        grep '^f[0-9]' list | diff - called
        equal "$(grep -x -A1000 _start list | grep -cx main)" 1
    done
}

@test "lld and gold follow the file, and --check tells that from the binary" {
    link_many -o many
    for linker in lld:symbol gold:section; do
        ptrace order --linker "${linker%:*}" -o list -- ./many >called
        link_many -o ordered -fuse-ld="${linker%:*}" -Wl,"--${linker#*:}-ordering-file=list"
        nm -n ordered | cut -d' ' -f3 | grep -x -A99 "$(head -1 called)" | diff - called
        between "$(sql 'select pages from t' ptrace order --check list --binary ordered)" 6 9
        run -1 --separate-stderr ptrace order --check list many
        contains "$stderr" "many does not follow list"
    done
}

@test "gold also moves C++ initialisers, main, and only the cold parts that ran" {
    echo 'extern "C" { int getpid(); __attribute__((cold)) int puts(const char *); }
          int pid = getpid();
          extern "C" __attribute__((noinline)) int hot(int n) { if (n > 5) puts("rare"); return n + pid; }
          int main(int n, char **) { return !hot(n); }' >program.cc
    g++ -O2 -ffunction-sections -o program program.cc
    ptrace order --linker gold -o usual -- ./program
    ptrace order --linker gold -o rare -- ./program 1 2 3 4 5
    grep -qx .text.startup usual
    grep -qx .text.startup.main usual
    equal "$(grep -cx .text.unlikely.hot usual) $(grep -cx .text.unlikely.hot rare)" "0 1"
    ptrace order -o symbols -- ./program 1 2 3 4 5
    ptrace order --merge rare -o converted
    diff symbols converted
}

@test "--check fails a binary that lacks the listed functions" {
    seq -f 'f%g' 100 >list
    run -1 ptrace order --check list "$WORKLOADS/first_calls"
}

@test "runs merge, in either linker's form, and from a file that an editor saved" {
    ptrace order --linker gold -o list -- "$WORKLOADS/first_calls" last-quarter
    ptrace order --merge list -o list -- "$WORKLOADS/first_calls" threads
    grep '^step_' list | diff - <(seq -f 'step_%03g' 750 999 && seq -f 'step_%03g' 0 749)
    { printf '\xef\xbb\xbf# mine\r\n\r\n' && sed 's/$/ \r/' list; } >saved
    ptrace order --merge saved --merge list -o both
    diff list both
}

@test "a library is ordered with its aliases, also when it is loaded twice" {
    echo 'static int inner(void) { return 1; }
          int first(void) { return inner(); } int second(void) { return 2; }
          int third(void) { return 3; } int alias(void) __attribute__((alias("third")));' >lib.c
    for linker in bfd gold lld; do
        gcc -shared -fPIC -fuse-ld=$linker -o lib.so lib.c
        run -0 --separate-stderr ptrace order --binary lib.so -o list -- \
            sh -c "$WORKLOADS/first_calls loads ./lib.so"
        equal "$output" $'library 3\nlibrary 1'
        [[ $(grep -xE 'inner|first|second|third|alias' list | xargs) =~ ^(third\ alias|alias\ third)\ first\ inner$ ]]
    done
}

@test "data among the code is left alone" {
    echo '__asm__(".text; table: .byte 7"); extern const char table[];
          int main(void) { return table[0]; }' | gcc -x c -o tabled -
    run -7 ptrace order -- ./tabled
    grep -x main ptrace.order
}

@test "threads that race for the same breakpoints keep their results and signal masks" {
    same_when_ordered threads
}

@test "forked and spawned children are followed" {
    same_when_ordered forks
    grep '^step_' list | diff - <(seq -f 'step_%03g' 0 999)
}

@test "an exec from a thread is followed" {
    same_when_ordered exec-in-thread
}

@test "a program that handles, blocks and ignores SIGTRAP sees no difference" {
    same_when_ordered own-traps
}

@test "a stopped child stays stopped" {
    same_when_ordered stops
}

@test "an ignored signal does not cut a wait short" {
    same_when_ordered sleeps
}

@test "a debugger gets the processes that it asks for" {
    "$WORKLOADS/first_calls" debugs >expected
    ptrace order -- "$WORKLOADS/first_calls" debugs >got 2>messages
    diff expected got
    contains "$(<messages)" "2 processes were let go for a debugger"
}

@test "a user's process that closes its memory is let go before it forks" {
    cp "$WORKLOADS/first_calls" .
    ./first_calls closes >expected
    as_user ptrace order -- ./first_calls closes >got 2>messages
    diff expected got
    contains "$(<messages)" "let go for closing its memory"
}

@test "a set-uid program keeps its privilege" {
    needs_root
    install -m 4755 -o daemon /usr/bin/id id
    echo 'int execl(const char *, const char *, ...);
          int main(void) { execl("./id", "id", "-un", (char *)0); }' | gcc -x c -o starter -
    run -0 --separate-stderr as_user ptrace order -- ./starter
    equal "$output" daemon
    contains "$stderr" "set-uid"
}

@test "when ptrace is killed, the program goes on and the earlier file stays" {
    touch end
    "$WORKLOADS/first_calls" slowly >expected
    echo earlier >list
    mkfifo pipe
    for delay in 0 0.02 0.05 0.1; do
        rm end
        ptrace order -o list -- "$WORKLOADS/first_calls" slowly >pipe &
        { read -r line && sleep $delay && kill -KILL $! && touch end && echo "$line" && cat; } <pipe >got
        diff expected got
    done
    equal "$(<list)" earlier
}

@test "a child that outlives the command is let go unharmed" {
    touch end
    "$WORKLOADS/first_calls" outlives | cat >expected
    ptrace order -- "$WORKLOADS/first_calls" outlives | cat >got
    diff expected got
}

@test "split debug information names the functions; without any, the binary is refused" {
    link_many -o many
    objcopy --only-keep-debug many many.debug
    objcopy --strip-all --add-gnu-debuglink=many.debug many
    ptrace order -- ./many >called
    grep '^f[0-9]' ptrace.order | diff - called
    rm many.debug
    run -125 ptrace order -- ./many
    contains "$output" "not stripped"
}

@test "mistakes are explained, and cost no file" {
    echo earlier >list
    cp "$WORKLOADS/first_calls" program
    printf '#!/bin/sh\n' >script && chmod +x script
    run -125 ptrace order -o list -- ./script
    contains "$output" "--binary"
    run -125 ptrace order -o list --binary program -- true
    contains "$output" "called no function"
    run -127 ptrace order -o list -- ./absent
    run -125 ptrace order -o list --merge program
    run -125 ptrace order -o program -- ./program threads
    equal "$(<list)" earlier
    cmp program "$WORKLOADS/first_calls"
    run -2 ptrace order -o list -- ./program
}

#!/usr/bin/env bats
# shellcheck disable=SC2154 # `run` sets $stderr
load common

# build PATH STEADY GROWING: a program with a thread, whose two functions touch so many pages.
build() {
    gcc -x c -O0 -pthread -DSTEADY="$2" -DGROWING="$3" -o "$1" - <<'C'
#include <pthread.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#define TOUCH(pages) char *memory = mmap(0, pages * 4096, 3, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0); \
    for (int i = 0; i < pages; i++) memory[i * 4096] = 1; return 0
void *steady(void *unused) { TOUCH(STEADY); }
void *growing(void *unused) { TOUCH(GROWING); }
int main(void) {
    pthread_t thread;
    prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
    pthread_create(&thread, 0, steady, 0);
    pthread_join(thread, 0);
    growing(0);
}
C
}

record_pair() {
    build old "$1" "$2"
    build new "$3" "$4"
    ptrace run --level touches -o a -- ./old
    ptrace run --level touches -o b -- ./new
}

@test "two runs of one program, at other addresses and with other ids, match row for row" {
    build program 1000 1000
    ptrace run --level touches -o a -- ./program
    ptrace run --level touches -o b -- ./program
    equal "$(sql 'select count(*) from t where abs(change) > 3' ptrace diff a b)" 0
    equal "$(sql "select count(*) from t where name like '[stack:%' and not (before and after)" ptrace diff a b)" 0
    equal "$(sql 'select sum(abs(change)) from t' ptrace diff a a)" 0
    ptrace diff a b --max-increase 1% --max-row-increase 1%
}

@test "a regression shows by region, function and file, and the programs match under other names" {
    record_pair 5000 100 5000 600
    equal "$(sql "select name, change from t where \"by\" = 'function' limit 1" ptrace diff a b)" "growing|500"
    between "$(sql "select change from t where name = '[anon]' and space = 'anon'" ptrace diff a b)" 497 503
    equal "$(sql "select name from t where \"by\" = 'file' and before and after and name like '$PWD/%'" ptrace diff a b)" "$PWD/new"
    equal "$(sql "select after from t where \"by\" = 'total'" ptrace diff a b)" \
        "$(sql 'select page_ins from t' ptrace report summary -i b)"
    equal "$(ptrace diff a b --by function --format json | jq -r '[.diff[].by] | unique | join(" ")')" "function total"
}

@test "limits fail a job on growth only, and name what grew" {
    record_pair 5000 100 5000 600
    ptrace diff a b
    ptrace diff a b --max-increase 15%
    ptrace diff a b --max-increase 550
    ptrace diff b a --max-increase 0
    run -1 ptrace diff a b --max-increase 5%
    run -1 ptrace diff a b --max-increase 450 --metric pages
    run -1 --separate-stderr ptrace diff a b --by function --max-row-increase 50%
    equal "$(wc -l <<<"$stderr")" 1
    contains "$stderr" "function growing went from"
    ptrace diff a b --max-row-increase 50% --noise 600
    ptrace diff a b --max-increase 1% --function steady
}

@test "a limit for rows catches growth that the total hides" {
    record_pair 1000 100 100 1000
    ptrace diff a b --max-increase 5%
    run -1 ptrace diff a b --max-row-increase 5%
}

@test "traces that cannot be compared or judged are trouble, not a pass" {
    build program 3000 3000
    ptrace run -o a -- ./program
    ptrace run --level touches -o touches -- ./program
    ptrace run --ring 1000 -o ring -- ./program
    run -2 ptrace diff a touches
    contains "$output" "record both at one level"
    run -0 ptrace diff a ring
    contains "$output" "ring: This trace is incomplete"
    run -2 ptrace diff a ring --max-increase 10%
    run -2 ptrace diff a absent
    run -2 ptrace diff a
    run -2 ptrace diff a a --max-increase lots
}

@test "a run that ended differently is pointed out" {
    ptrace run -o a -- true
    run ptrace run -o b -- false
    run -0 ptrace diff a b
    contains "$output" "status 0 before and 1 after"
}

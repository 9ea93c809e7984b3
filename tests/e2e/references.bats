#!/usr/bin/env bats
load common
load levels

# count_in REGION: its references, and how many of them are flagged REF.
count_in() {
    records "select count(*), sum(flags like '%REF%') from t
             where region like '$1' and flags not like '%ASYN%'" --event in "${@:2}"
}

@test "every pass over a file that is larger than the window is seen" {
    prepare references
    for how in private shared writable busy thread child; do
        ptrace run --level references --window 64 --interval 100s -- ./reuse loop pages 500 4 $how
        equal "$how $(count_in %/pages)" "$how 2000|1500"
    done
    as_user ptrace run -o user.data --level references --window 64 --interval 100s -- ./reuse loop pages 500 4
    equal "$(count_in %/pages -i user.data)" "2000|1500"
}

@test "a thread waits while another might change the mappings, or the trace says what it missed" {
    prepare references
    local record=(ptrace run --level references --window 64 --interval 100s -- ./reuse loop pages 500 4)
    "${record[@]}" stuck
    contains "$(ptrace report)" "re-use was not seen meanwhile"
    "${record[@]}" delayed
    [[ $(ptrace report) == *"not seen meanwhile"* ]] || between "$(count_in %/pages | cut -d'|' -f2)" 1500 1510
}

@test "a loop within the window shows only at intervals" {
    prepare references
    ptrace run --level references --window 4096 --interval 100s -- ./reuse loop pages 50 1000
    equal "$(count_in %/pages)" "50|0"
    ptrace run --level references --window 4096 --interval 1ms -- ./reuse loop pages 50 1000000
    between "$(count_in %/pages | cut -d'|' -f2)" 200 1000000
}

@test "a Python start shows plenty of re-use by default" {
    needs references
    ptrace run --level references -- /usr/bin/python3 -c 1
    between "$(records "select count(*) from t" --flag REF)" 1000 100000
}

@test "options that cannot work are refused" {
    run -125 ptrace run --level references --window 2 -- true
    contains "$output" "at least 16"
    run -125 ptrace run --user-pager -- true
    contains "$output" "--level references"
    run -125 ptrace run --level references --sample 2/3 -- true
    contains "$output" "1/16"
    run ! ptrace on --level references --user-pager -p $$
    contains "$output" "only with 'ptrace run'"
}

@test "without privilege the pager is refused, not left out" {
    needs references
    [[ $(</proc/sys/vm/unprivileged_userfaultfd) == 0 ]] || skip "users may have a pager here"
    run -125 as_user ptrace run --level references --user-pager -- true
    contains "$output" "run as root"
}

@test "memory that is unmapped is no longer resident" {
    prepare references
    needs_anonymous_reuse
    cat >phases.py <<'END'
import mmap, os
first, second = (mmap.mmap(-1, 4096 * pages, mmap.MAP_PRIVATE) for pages in (1500, 200))
os.posix_spawnp("ptrace", ["ptrace", "mark", "first"], os.environ), os.wait()
first[::4096] = bytes(1500)
os.posix_spawnp("ptrace", ["ptrace", "mark", "second"], os.environ), os.wait()
first.close()
second[::4096] = bytes(200)
END
    ptrace run "${ANONYMOUS[@]}" --window 4000 --interval 100s -- /usr/bin/python3 -S phases.py
    resident() {
        sql "select resident_pages from t where mark = '$1'" \
            ptrace report working-set --by mark --space anon --since first
    }
    between "$(resident first)" 1500 1800
    between "$(resident second)" 200 700
}

@test "reads of anonymous pages are seen, in threads and children too" {
    prepare references
    needs_anonymous_reuse
    for who in self thread; do
        ptrace run "${ANONYMOUS[@]}" --window 64 --interval 100s -- ./reuse loop - 1000 3 $who
        between "$(count_in '[anon]' --function loop | cut -d'|' -f2)" 2900 3000
    done
    lacks "$(ptrace report)" "was not watched"
}

@test "a sample holds one page in N, by its seed, and simulations scale it" {
    prepare references
    needs_anonymous_reuse
    local query="select count(distinct offset), sum(distinct offset) from t where region like '%/pages'"
    local seen=()
    for seed in 1 1 2; do
        ptrace run --level references --sample 1/4 --sample-seed $seed -- ./reuse loop pages 1024 3
        seen+=("$(records "$query" --flag REF)")
    done
    between "${seen[0]%|*}" 200 312
    [[ ${seen[0]} == "${seen[1]}" && ${seen[0]} != "${seen[2]}" ]]

    ptrace run "${ANONYMOUS[@]}" --sample 1/8 -- ./reuse loop - 16000 2
    between "$(sql "select misses from t" ptrace sim lru --memory 8000 --region '\[anon\]')" 43000 53000
    contains "$(ptrace report)" "one page in 8"
}

@test "loops over 1, 10 and 20 MiB of a resident heap have those working sets" {
    prepare references
    needs_anonymous_reuse
    check_working_sets 32 1 10 20
}

@test "under the pager, programs are unharmed and a killed supervisor never shows a wrong byte" {
    prepare user-pager
    local pager="--level references --user-pager --window 32"
    same_as_untraced "$pager" ./unharmed own-handler
    same_as_untraced "$pager" ./unharmed thread-exec ./unharmed identity
    same_as_untraced "$pager" ./unharmed cpus /usr/bin/nproc
    "$ROOT/scripts/torture" 3 "$pager"
}

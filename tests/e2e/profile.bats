#!/usr/bin/env bats
# shellcheck disable=SC2154,SC2016,SC2030,SC2031
load common

# per_cent COLUMN FUNCTION OPTION...
per_cent() {
    sql "select cast(round($1 * 100) as int) from t where function = '$2'" ptrace report functions "${@:3}"
}

has_true_shares() {
    between "$(per_cent share half)" 47 53
    between "$(per_cent share third)" 27 33
    between "$(per_cent share fifth)" 17 23
}

@test "a profile finds 50, 30 and 20 per cent across threads, without frame pointers" {
    needs faults
    ptrace profile -- "$WORKLOADS/burn" 3 400
    has_true_shares
    equal "$(sql 'select count(distinct tid) from t where function = "half"' ptrace report functions --threads)" 3
    # Eleven frames of recursion count once.
    between "$(per_cent inclusive_share recurse --inclusive)" 17 23
    between "$(per_cent inclusive_share burn --inclusive)" 95 100
    equal "$(sql 'select max(inclusive_share) <= 1 from t' ptrace report functions --inclusive)" 1
    equal "$(sql 'select max(inclusive_share) <= 0.25 from t' ptrace report callers --of recurse)" 1
    between "$(per_cent share fifth --within recurse)" 95 100
    contains "$(ptrace export --to folded -o -)" "burn;recurse;recurse;"
}

@test "samples do not keep step with a loop of a round period, for any user" {
    needs faults
    cp "$WORKLOADS/burn" .
    as_user ptrace profile --stacks caller -- ./burn 1 1200
    has_true_shares
}

@test "a user's profile that falls behind in a storm drops stacks, not records" {
    needs faults
    cp "$WORKLOADS/storm" .
    # shellcheck disable=SC2016
    as_user ptrace profile -F 100 -- sh -c 'kill -STOP $PPID; ./storm 1000 memset; kill -CONT $PPID'
    equal "$(sql 'select lost from t' ptrace report summary)" 0
    equal "$(records 'select count(*) from t' --event in --space anon --function '*memset*')" 1000
    between "$(records 'select count(*) from t' --event in --space anon --function 'fill_pages*')" 0 999
    as_user ptrace profile -- ./storm 10 memset
    between "$(records 'select count(*) from t' --event in --space anon --within main)" 1 12
}

@test "buckets zoom into a function or addresses, and count what is outside" {
    needs faults
    ptrace profile -- "$WORKLOADS/burn" 1 100
    all=$(records 'select count(*) from t' --event sample)
    equal "$(sql 'select sum(records) from t' ptrace report buckets)" "$all"
    read -r start size < <(nm -S "$WORKLOADS/burn" | awk '$4 == "half" { print $1, $2 }')
    inside=$(records 'select count(*) from t where function = "half"' --event sample)
    for range in half "0x$start-$(printf 0x%x $((0x$start + 0x$size)))"; do
        equal "$(sql 'select functions, sum(records) from t where records group by 1 order by 1 desc' \
            ptrace report buckets --range "$range" --buckets 4)" \
            "half|$inside"$'\n'"[outside the range]|$((all - inside))"
    done
    run -1 ptrace report buckets --range nothing_here
    contains "$output" "no record lies in"
    run -1 ptrace report buckets --range 0x20-0x10
}

@test "the tree of faults prunes, keeps paths to matches, and hoists" {
    needs faults
    ptrace run --stacks full -- "$WORKLOADS/calls" faults 100
    tree() { sql "$1" ptrace report tree "${@:2}"; }
    equal "$(tree 'select sum(page_ins) from t')" "$(sql 'select page_ins from t' ptrace report summary)"
    equal "$(tree 'select count(*) from t p where inclusive_page_ins !=
        page_ins + (select total(inclusive_page_ins) from t where parent = p.id)')" 0
    [[ $(tree 'select group_concat(function) from t' --match toucher) == _start,*,main,faults,toucher ]]
    equal "$(tree 'select max(depth) from t' --depth 2)" 2
    equal "$(tree 'select min(inclusive_share) >= 0.2, sum(function = "toucher") from t' --min-total 20%)" "1|1"
    equal "$(tree 'select min(caller_share) >= 0.5, sum(function = "toucher") from t' --min-caller 50)" "1|0"
    equal "$(tree 'select function, root_share, inclusive_share < 1 from t where depth = 1' --root faults)" "faults|1|1"
    equal "$(tree 'select count(*) from t' --top 3)" 3
    equal "$(ptrace report tree --columns page-ins --format csv | head -1)" id,parent,depth,function,root_share,page_ins,caller_share
    run -1 ptrace report tree --root absent
}

@test "by groups as SQL would, and its histograms lose no record" {
    needs faults
    ptrace run -- sh -c 'ls / | wc'
    equal "$(sql 'select pid, space, flags, records from t order by 1, 2, 3' ptrace report by pid,space,flags)" \
        "$(records 'select pid, space, flags, count(*) from t group by 1, 2, 3 order by 1, 2, 3')"
    sql 'select space, "from", below, records from t' ptrace report by space --histogram time >buckets
    while IFS='|' read -r space from below count; do
        equal "$(records "select count(*) from t where space = '$space' and time_ns >= $from and time_ns < $below")" "$count"
    done < <(head -3 buckets)
    equal "$(sql 'select sum(records) from t' ptrace report by event --histogram duration)" "$(records 'select count(*) from t')"
    run -1 ptrace report by colour
    contains "$output" "choose from event,"
    run -1 ptrace report by
    run -2 ptrace report by pid --histogram region
    run -2 ptrace report regions extra
}

@test "transitions give each page's successors and the predictability" {
    # 1 goes to 2 three times in four, and everything else is certain.
    for ((i = 0; i < 25; i++)); do printf '%s\n' 1 2 1 2 1 3 1 2; done >pages
    echo 1 >>pages
    ptrace import --from pages pages -o ptrace.data
    equal "$(sql 'select leavings, count, probability from t' ptrace report transitions | xargs)" \
        "100|75|0.75 100|25|0.25 75|75|1 25|25|1"
    equal "$(ptrace report transitions --format json | jq .predictability.predictability)" 0.875
}

@test "a report on the wrong kind of trace says how to record the right one" {
    needs faults
    ptrace run -- true
    for report in tree callers 'functions --inclusive' 'regions --within main'; do
        # shellcheck disable=SC2086
        run -1 ptrace report $report
        contains "$output" "ptrace run --stacks full -- true"
    done
    run -1 ptrace report functions --sort samples
    contains "$output" "ptrace run --profile"
    run -1 ptrace report functions --columns calls
    contains "$output" "ptrace run --calls -- true"
}

@test "--trials runs N times and records the last" {
    needs faults
    ptrace run --trials 3 -- sh -c 'echo $$ >>pids'
    equal "$(wc -l <pids) $(records 'select distinct pid from t')" "3 $(tail -1 pids)"
}

@test "--again repeats the command, its options and its folder, and runs lists both" {
    needs faults
    mkdir there
    (cd there && ptrace profile -o ../first --stacks caller -- sh -c 'echo "$0" >>log' "it's \$x #1")
    run -0 ptrace run --again first --stacks none
    contains "${lines[0]}" "again, in $SCRATCH/there: ptrace run --profile --stacks caller --stacks none"
    equal "$(cat there/log)" "it's \$x #1"$'\n'"it's \$x #1"
    echo text >not-a-trace
    equal "$(sql 'select trace, status, state, options like "%--profile%" from t' ptrace runs | xargs)" \
        "ptrace.data|0|whole|1 first|0|whole|1"
    contains "$(ptrace runs first)" "$SCRATCH/there"
    run -1 ptrace runs not-a-trace
}

@test "--again runs no command from a trace that others could have written" {
    needs faults
    ptrace run -o first -- touch made
    rm made
    chmod 666 first
    run -125 ptrace run --again=first
    contains "$output" "its command is not run"
    [[ ! -e made ]]
}

build_unaware() {
    cc -O2 -o plain "$ROOT/tests/programs/unaware.c"
    cc -O2 -o linked "$ROOT/tests/programs/unaware.c" "$BUILD/ptrac-auto.o"
    run -7 ./plain
    usual=$output
}

touched() {
    sql 'select page_ins from t where function = "touch_pages"' ptrace report functions
}

@test "a program linked with ptrac-auto.o behaves as before, and traces or profiles itself" {
    needs faults
    build_unaware
    PTRAC_MODE=off run -7 ./linked
    [[ ! -e ptrace.data ]]
    run -7 ./linked
    equal "$output" "$usual"
    between "$(touched)" 500 501
    PTRAC_MODE=profile PTRAC_OUTPUT=spun PTRAC_OPTIONS='--frequency 2000' run -7 ./linked spin
    equal "$output" "$usual"
    between "$(per_cent share spin -i spun)" 50 100
    PTRAC_OPTIONS=--nonsense run -7 ./linked
    contains "$output" "libptrac: not recording"
}

@test "it leaves a readable trace after a crash" {
    needs faults
    build_unaware
    run -139 ./linked crash
    between "$(touched)" 500 501
    equal "$(sql 'select lost from t' ptrace report summary)" 0
}

@test "preloading libptrac makes one trace of a program and its children" {
    needs faults
    build_unaware
    run -7 env LD_PRELOAD="$BUILD/libptrac.so" ./plain ./plain
    equal "$output" "$usual"$'\n'"$usual"
    between "$(touched)" 1000 1002
    [[ ! -e ptrace.data.old ]]
}

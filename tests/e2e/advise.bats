#!/usr/bin/env bats
# Each test takes the advice, and has the kernel count the gain.
load common
load fixing

# finding KIND COLUMN
finding() {
    sql "select \"$2\" from t where kind = '$1'" ptrace advise
}

kinds() {
    sql 'select kind from t' ptrace advise | xargs
}

tunables() {
    finding "$1" action | grep -o 'GLIBC_TUNABLES=[^ ]*'
}

page_ins() {
    sql 'select page_ins from t' ptrace report summary
}

# as_predicted KIND COMMAND...: the command has a fifth of the page-ins at most, as many as the advice
# said give or take a twentieth of the old count, and gets that advice no more.
as_predicted() {
    local before predicted
    before=$(page_ins) predicted=$(finding "$1" after)
    ptrace run -- "${@:2}"
    between "$(page_ins)" $((predicted - before / 20)) $((predicted + before / 20))
    between "$(page_ins)" 0 $((before / 5))
    lacks "$(kinds)" "$1"
}

needs_huge_pages_on_request() {
    grep -qF '[madvise]' /sys/kernel/mm/transparent_hugepage/enabled ||
        skip "needs transparent huge pages set to madvise"
}

record_cold() {
    ptrace run --level touches --evict data -- "$WORKLOADS/habits" "$@"
}

bytes_read() {
    evict data
    echo $(($(usage %I "$WORKLOADS/habits" "$@") * 512))
}

@test "healthy programs get no advice" {
    for level in faults touches references; do
        for command in true "ls -l /usr/bin" "/usr/bin/python3 -c 1" "sqlite3 :memory: select(1)"; do
            $command >/dev/null
            # shellcheck disable=SC2086
            ptrace run --level $level -- $command >/dev/null
            equal "$(kinds)" ""
        done
    done
    run -0 ptrace advise
    contains "$output" "No advice"
}

@test "sparse memory gets neither huge pages nor populating" {
    ptrace run -- "$WORKLOADS/habits" sparse
    between "$(page_ins)" 16384 17000
    equal "$(kinds)" ""
}

@test "malloc's churn, by munmap or by brk, ends with the tunable" {
    needs_huge_pages_on_request
    for habit in churn-large churn-small; do
        ptrace run -- "$WORKLOADS/habits" $habit
        equal "$(kinds)" malloc-churn
        equal "$(finding malloc-churn subject)" fill
        as_predicted malloc-churn env "$(tunables malloc-churn)" "$WORKLOADS/habits" $habit
    done
}

@test "a user's trace shows malloc's churn too" {
    needs_huge_pages_on_request
    cp "$WORKLOADS/habits" .
    as_user ptrace run -- ./habits churn-large
    equal "$(kinds)" malloc-churn
}

@test "churn that is not malloc's gets no tunable" {
    ptrace run -- "$WORKLOADS/habits" remap
    equal "$(kinds)" mapping-churn
    lacks "$(finding mapping-churn action)" GLIBC_TUNABLES
    as_predicted mapping-churn "$WORKLOADS/habits" remap re-use
}

@test "a large mapping gains from huge pages" {
    needs_huge_pages_on_request
    ptrace run -- "$WORKLOADS/habits" one-mapping
    contains "$(finding huge-pages action)" MADV_HUGEPAGE
    as_predicted huge-pages "$WORKLOADS/habits" one-mapping MADV_HUGEPAGE
}

@test "malloc's memory gains from huge pages through a tunable" {
    needs_huge_pages_on_request
    for habit in one-block grow-heap; do
        ptrace run -- "$WORKLOADS/habits" $habit
        as_predicted huge-pages env "$(tunables huge-pages)" "$WORKLOADS/habits" $habit
    done
}

@test "small mappings that are used in full gain from MAP_POPULATE" {
    ptrace run -- "$WORKLOADS/habits" small-mappings
    equal "$(kinds)" populate
    contains "$(finding populate action)" MAP_POPULATE
    as_predicted populate "$WORKLOADS/habits" small-mappings MAP_POPULATE
}

@test "MADV_RANDOM is advised for random reads and not for a scan, and saves what it says" {
    make_file data 256
    record_cold scan
    equal "$(kinds)" ""
    record_cold pick
    equal "$(kinds) $(finding madv-random subject)" "madv-random $PWD/data"
    contains "$(finding madv-random action)" MADV_RANDOM
    local before after
    before=$(finding madv-random before) after=$(finding madv-random after)
    between "$(bytes_read pick)" $((before * 9 / 10)) $((before * 11 / 10))
    between "$(bytes_read pick MADV_RANDOM)" $((after * 9 / 10)) $((after * 11 / 10))
    ((after * 5 < before))
    record_cold pick MADV_RANDOM
    equal "$(kinds)" ""
}

@test "MADV_SEQUENTIAL is advised for a scan that gets no readahead" {
    make_file data 16
    record_cold scan MADV_RANDOM
    equal "$(kinds)" madv-sequential
    equal "$(finding madv-sequential before)" 4096
    contains "$(finding madv-sequential action)" MADV_SEQUENTIAL
    evict data
    between "$(usage %F "$WORKLOADS/habits" scan MADV_SEQUENTIAL)" 0 400
}

@test "a cold, scattered program gains from a prefetch list" {
    link_scattered -o program
    ptrace run --level touches --cold -- ./program >/dev/null
    local action before
    action=$(finding prefetch action) before=$(finding prefetch before)
    eval "${action%%;*}"
    evict program
    ./program >/dev/null
    local cold
    cold=$(resident program)
    evict program
    ${action#*start with: } >/dev/null
    # How far it gets ahead of the program depends on the scheduler.
    between "$(resident program)" 1 $((cold * 3 / 4))
    evict program
    ptrace prefetch start.list
    between "$(usage %F ./program)" 0 $((before / 20))
}

@test "a cold, scattered program gains from a link order" {
    link_scattered -o program
    ptrace run --level touches --cold -- ./program >/dev/null
    local action cold
    action=$(finding link-order action)
    evict program
    cold=$(usage %I ./program)
    eval "${action%%;*}" >/dev/null
    # shellcheck disable=SC2086
    link_scattered -o program ${action#*link with: }
    evict program
    between "$(usage %I ./program)" 1 $((cold / 3))
    ptrace run --level touches --cold -- ./program >/dev/null
    lacks "$(kinds)" link-order
}

@test "a sampled trace gets a memory limit, and nothing that needs every page" {
    make_file data 256
    ptrace run --level references --sample 1/8 -- "$WORKLOADS/habits" consult
    equal "$(kinds)" memory-limit
    between "$(finding memory-limit after)" $((70 << 20)) $((110 << 20))
    run -1 ptrace prefetch -o list
}

@test "findings are ranked, and the text has their evidence, gain and action" {
    local habits=$WORKLOADS/habits
    make_file data 64
    ptrace run --level touches --evict data -- sh -c "$habits remap; $habits pick"
    equal "$(kinds)" "madv-random mapping-churn"
    run -0 ptrace advise --top 1
    [[ $output == *"1. Use MADV_RANDOM"*Evidence:*Gain:*Do:*"1 more"*"Not examined: a memory limit"* ]]
    equal "$(ptrace advise --space anon --format json | jq -r '.advice[].kind')" mapping-churn
}

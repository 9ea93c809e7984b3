# Programs under a real memory limit, with the kernel's own counters as the truth.
load guest

limit_to() {
    mkdir -p "$CGROUP"
    echo "$1" >"$CGROUP/memory.max"
}

# refaults_at KIB FILE: the pages that the kernel had to fetch again, untraced, within that limit.
refaults_at() {
    local before
    limit_to "$1K"
    [[ $2 == - ]] || dd if="$2" iflag=nocache count=0 status=none
    before=$(refaults)
    "$WORKLOADS/hot_and_cold" "$2" 32 12 "$PASSES" "$CGROUP" || return
    sleep 2 # the kernel sums its counters that often
    echo $(($(refaults) - before))
}

refaults() {
    echo $(($(cgroup_count workingset_refault_anon) + $(cgroup_count workingset_refault_file)))
}

PASSES=8 HOT_PAGES=3072

# check_knee FILE|- QUARTERS: with 3/4 of the knee, pages come back in every pass. With that many
# quarters of it, a hot page comes back once, after the cold ones have pushed it out.
check_knee() {
    ptrace run --level references -- "$WORKLOADS/hot_and_cold" "$1" 32 12 "$PASSES"
    local knee below above
    knee=$(sql "select min(memory_pages) * 4 from t where landmark like 'knee%'" ptrace sim curve)
    between "$knee" $((12 * 1024)) $((14 * 1024))
    below=$(refaults_at $((knee * 3 / 4)) "$1")
    above=$(refaults_at $((knee * $2 / 4)) "$1")
    echo "# knee at $knee KiB; refaults: $below at 3/4 of it, $above at $2/4" >&3
    between "$below" $((3 * HOT_PAGES)) $((2 * PASSES * HOT_PAGES))
    between "$above" 0 $((2 * HOT_PAGES))
}

@test "anonymous page-outs are recorded, and so is each page's return" {
    swap_on
    limit_to 8M
    ptrace run -- "$WORKLOADS/hot_and_cold" - 16 4 4000 "$CGROUP"
    # The 8 MiB that do not fit must leave, the hot 4 among them, and these must come back.
    between "$(records "select count(distinct address) from t" --event out --space anon)" 1024 4200
    between "$(records "select count(*) from t where function = 'use_hot'" --space anon)" 900 3072
    between "$(records "select count(*) from t where duration_ns > 0" --space anon --flag MAJ)" 900 3072
    equal "$(records "select count(*) from t where function != ''" --event out)" 0
    run -0 ptrace report causes
    lacks "$output" retaken
}

@test "the knee of anonymous memory is where the program starts to thrash" {
    swap_on
    needs swap
    setting_in /sys/kernel/mm/lru_gen/enabled 0
    check_knee - 5
}

@test "the multi-generational LRU stops thrashing anonymous memory at twice the knee" {
    swap_on
    needs swap
    setting_in /sys/kernel/mm/lru_gen/enabled 7
    check_knee - 9
}

@test "the knee of a mapped file is where the program starts to thrash" {
    needs references
    head -c 32M /dev/zero >data
    sync data
    check_knee data 5
}

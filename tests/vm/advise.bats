#!/usr/bin/env bats
# The advice on memory is taken in a real cgroup.
load guest
load ../e2e/fixing

# advised_limit KIND
advised_limit() {
    sql "select action from t where kind = '$1'" ptrace advise | grep -oP 'MemoryMax=\K\d+M'
}

# blocks_read LIMIT HABIT: from a cold file, in a new cgroup.
blocks_read() {
    evict data
    [[ ! -d $CGROUP ]] || rmdir "$CGROUP"
    in_cgroup "$1" /usr/bin/time -o usage -f %I "$WORKLOADS/habits" "$2"
    cat usage
}

@test "under the advised limit a program holds half the memory, and reads little more" {
    needs references
    make_file data 128
    ptrace run --level references -- "$WORKLOADS/habits" consult
    local limit blocks peak
    limit=$(advised_limit memory-limit)
    blocks=$(blocks_read max consult) peak=$(<"$CGROUP/memory.peak")
    # The sixteenth that it keeps using may be evicted a few times before the kernel protects it.
    between "$(blocks_read "$limit" consult)" 1 $((blocks * 5 / 4))
    between "$(<"$CGROUP/memory.peak")" 1 $((peak / 2))
    # With far less it does read more, so the test can tell.
    between "$(blocks_read 8M consult)" $((blocks * 3 / 2)) $((blocks * 100))
}

@test "with the advised memory a starved program reads its file only once" {
    needs touches
    make_file data 48
    local starved once=$((48 * 2048))
    starved=$(blocks_read 24M rescan)
    evict data
    ptrace run --level touches -- sh -c "echo \$\$ >$CGROUP/cgroup.procs; exec $WORKLOADS/habits rescan"
    between "$starved" $((once * 2)) $((once * 100))
    between "$(blocks_read "$(advised_limit more-memory)" rescan)" $once $((once * 11 / 10))
}

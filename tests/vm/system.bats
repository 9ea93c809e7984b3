# Recording a cgroup, and the whole system.
load guest

# The processes whose `touch` step faulted, as counts in rising order.
touchers() {
    records "select group_concat(faults, ' ') from (select count(*) as faults from t
        where function = 'touch' and space = 'anon' group by pid order by faults)" "$@"
}

await() {
    until grep -qs "$1" "$2"; do sleep 0.1; done
}

@test "on --cgroup records who is in it, who joins it and who is below it, and nobody else" {
    in_cgroup max "$WORKLOADS/self_tracing" touch=5 mark=ready await=go touch=100 >out 3>&- &
    await mark out
    mkdir "$CGROUP/below"
    run -0 ptrace on --cgroup subject
    contains "$output" "tracing cgroup subject"
    touch go
    wait $!
    in_cgroup max "$WORKLOADS/self_tracing" touch=200
    bash -c "echo 0 >$CGROUP/below/cgroup.procs; exec $WORKLOADS/self_tracing fork touch=300"
    "$WORKLOADS/self_tracing" touch=400
    run -0 ptrace off
    lacks "$output" incomplete
    equal "$(touchers)" "100 200 300"
}

@test "on --cgroup names the memory of a process that joins it in mid-life" {
    mkdir "$CGROUP"
    ptrace on --cgroup "$CGROUP" --source perf
    "$WORKLOADS/self_tracing" mark=ready await=go touch=100 mark=done await=end >out 3>&- &
    await mark out
    echo $! >"$CGROUP/cgroup.procs"
    touch go
    until (($(wc -l <out) == 2)); do sleep 0.1; done
    ptrace off
    touch end
    wait $!
    equal "$(touchers)" 100
}

@test "on --all records every user's processes, old and new, but no ptrace command" {
    cp "$WORKLOADS/self_tracing" .
    ./self_tracing mark=ready await=go touch=100 >out 3>&- &
    await mark out
    run -0 ptrace on --all
    touch go
    wait $!
    ptrace mark later
    as_user ./self_tracing touch=200
    run -0 ptrace status
    in_cgroup max ./self_tracing name=named touch=300
    run -0 ptrace off
    lacks "$output" incomplete
    equal "$(touchers) / $(touchers --since later) / $(touchers --region named)" \
        "100 200 300 / 200 300 / 100"
    equal "$(records "select count(*) from t where region like '%/ptrace'")" 0
    run -0 ptrace report processes
    contains "$output" self_tracing
}

@test "a cgroup or the system is refused to a user, at higher levels, and when it is none" {
    run -1 as_user ptrace on --all
    contains "$output" "needs sudo"
    mkdir "$CGROUP"
    run -1 as_user ptrace on --cgroup subject
    contains "$output" "needs sudo"
    run -1 ptrace on --all --level touches
    run -1 ptrace on --cgroup nowhere
    contains "$output" "cannot open the cgroup nowhere"
    run -1 ptrace on --cgroup "$SCRATCH"
    contains "$output" "is not a cgroup"
    [[ ! -e ptrace.data ]]
}

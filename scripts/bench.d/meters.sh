# shellcheck shell=bash
# The meters beside perf stat, perf record and uftrace. Each peer has the same sampling frequency or
# sees the same calls.

kib() {
    calculate "$(du -sb "$1" | cut -f1) / 1024"
}

read -r ours theirs with_events < <(RUNS=$((RUNS * 3)) medians \
    "ptrace meter -- /bin/true" "perf stat -- /bin/true" \
    "ptrace meter -e task-clock,cs,page-faults,cycles -- /bin/true")
row "meter -- /bin/true" "$ours" "$theirs" s 0.5
row "meter -e with four events -- /bin/true" "$with_events" "$theirs" s -

# profile NAME COMMAND
profile() {
    local plain ours theirs
    read -r plain ours theirs < <(RUNS=$(((RUNS + 1) / 2)) medians "$2" \
        "sh -c 'ptrace profile --stacks full -- $2 && ptrace report functions --inclusive'" \
        "sh -c 'perf record -q -B -N --no-bpf-event -F 4000 --call-graph dwarf -- $2 &&
            perf report --stdio --children --no-inline -g none'")
    row "$1 ($(printf %.2f "$plain") s): time that profile and report add" \
        "$(calculate "$ours - $plain")" "$(calculate "$theirs - $plain")" s 0.5
    row "$1: size of the profile" "$(kib ptrace.data)" "$(kib perf.data)" KiB 0.1
}

cat >sums.py <<'END'
import json, re
print(sum(len(re.findall(r"\d+", json.dumps({"n": n, "s": [n] * 9}))) for n in range(100000)))
END
seq 150 | sed 's/.*/int f&(int *a, int n) { int s = 0; for (int i = 0; i < n; i++) s += a[i] * & % (i + 3); return s; }/' >big.c
profile python "/usr/bin/python3 sums.py"
profile gcc "gcc -O2 -c big.c"

# calls NAME CALLS ARGUMENTS: the whole recording's time, until its file is complete.
calls() {
    local command="$WORKLOADS/calls $3" plain ours theirs
    read -r plain ours theirs < <(PREPARE='rm -rf uftrace.data ptrace.data' medians "$command" \
        "ptrace run --calls -- $command" "uftrace record --no-libcall $command")
    row "$1: time added for each call" "$(calculate "($ours - $plain) * 1e9 / $2")" \
        "$(calculate "($theirs - $plain) * 1e9 / $2")" ns 0.5
    # shellcheck disable=SC2086
    ptrace run --calls -- $command &>/dev/null
    read -r ours theirs < <(RUNS=3 medians "ptrace report functions" "uftrace report")
    row "$1: report" "$ours" "$theirs" s 0.5
    row "$1: trace size" "$(kib ptrace.data)" "$(kib uftrace.data)" KiB -
}

calls "7 million recursive calls" 7049155 "recursion 32"
calls "5 million calls in 4 threads" 5000000 "threads 500000"

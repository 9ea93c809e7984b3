# shellcheck shell=bash
# The recorder at level faults, beside perf record with its best flags. Needs root.
perf=(perf record -q -B -N --no-bpf-event -e page-faults -c1 -d -o perf.data)

# overhead NAME LIMIT... -- COMMAND: the time that each way of recording adds, over what perf adds.
overhead() {
    local name=$1 command=$6 times
    PREPARE='rm -f perf.data ptrace.data' medians "$command" "${perf[*]} -- $command" \
        "ptrace run --stacks none -- $command" \
        "ptrace run --stacks none --source perf -- $command" \
        "ptrace run -- $command" "ptrace run --source perf -- $command" >timings
    read -ra times <timings
    local ways=("BPF, no stacks" "perf ring, no stacks" "BPF, callers" "perf ring, callers")
    local limits=("$2" "$3" "$4" "$5")
    for way in 0 1 2 3; do
        row "$name ($(printf %.2f "${times[0]}") s): time added, ${ways[way]}" \
            "$(calculate "${times[way + 2]} - ${times[0]}")" \
            "$(calculate "${times[1]} - ${times[0]}")" s "${limits[way]}"
    done
}

# size NAME COMMAND...
size() {
    "${perf[@]}" -z -- "${@:2}" >/dev/null
    ptrace run -- "${@:2}" &>/dev/null
    row "$1: trace size, against perf record -z" "$(calculate "$(stat -c %s ptrace.data) / 1024")" \
        "$(calculate "$(stat -c %s perf.data) / 1024")" KiB 0.5
    ptrace report summary --format json | jq -r '.trace | select(.lost + .stacks_dropped > 0)
        | "    lost \(.lost) records and \(.stacks_dropped) stacks"'
}

cat >objects.py <<'END'
import json
print(len(json.dumps([{"n": n, "s": str(n) * 9} for n in range(600000)])))
END
seq 400 | sed 's/.*/int f&(int *a, int n) { int s = 0; for (int i = 0; i < n; i++) s += a[i] * & % (i + 3); return s; }/' >big.c

read -r ours theirs < <(RUNS=$((RUNS * 3)) medians "ptrace run -- /bin/true" "${perf[*]} -- /bin/true")
row "run -- /bin/true" "$ours" "$theirs" s 0.3333

overhead storm 0.5 1 1 1.5 "$WORKLOADS/storm 1000000"
overhead "memset storm" 0.5 1 1 1.5 "$WORKLOADS/storm 1000000 memset"
overhead python - - - - "/usr/bin/python3 objects.py"
overhead gcc - - - - "gcc -O2 -c big.c"

size storm "$WORKLOADS/storm" 1000000
size "memset storm" "$WORKLOADS/storm" 1000000 memset
size python /usr/bin/python3 objects.py
size gcc gcc -O2 -c big.c

# The recorder is the storm's parent, and its peak is read while it still runs.
for rounds in 1 5; do
    ptrace run -- sh -c "for round in \$(seq $rounds); do $WORKLOADS/storm 1000000 memset; done
        sleep 0.3; grep VmHWM /proc/\$PPID/status" 2>/dev/null | tail -1 >peak
    row "recorder's peak memory, $rounds million faults, against the limit" \
        "$(awk '{ print $2 / 1024 }' peak)" 64 MiB 1
done

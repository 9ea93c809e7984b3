# shellcheck shell=bash
# Simulations beside libCacheSim, whole processes on one core. Without $CACHESIM only ptrace is
# timed. The exact curve's peer is libCacheSim's distUtil, if it lies beside cachesim.
REFERENCES=${REFERENCES:-20000000}
POLICIES=(fifo lru clock sieve s3fifo arc opt)
ONE_CORE="taskset -c $(taskset -cp $$ | sed 's/.*[ ,-]//')"

# The peer takes seconds a run on the long strings, so it gets one.
seconds() {
    RUNS=$1 medians "$ONE_CORE $2"
}

# compare WHAT LIMIT PEER_RUNS OURS THEIRS
compare() {
    local ours
    ours=$(seconds 5 "$4")
    if [[ -x ${5%% *} ]]; then
        row "$1" "$ours" "$(seconds "$3" "$5")" s "$2"
    else
        printf '%-58s %9.4g %9s s\n' "$1" "$ours" -
    fi
}

cachesim() {
    echo "${CACHESIM:-none} $1 $2 ${3/opt/belady} $4 --ignore-obj-size 1"
}

# policies NAME MEMORY PEER_RUNS
policies() {
    local policy
    ptrace import --from pages "$1.txt" -o "$1" 2>/dev/null
    ptrace export --to oracle -i "$1" -o "$1.oracleGeneral" 2>/dev/null
    for policy in "${POLICIES[@]}"; do
        compare "$1: $policy, to cachesim on binary" 0.25 "$3" \
            "ptrace sim $policy -i $1 --memory $2" "$(cachesim "$1.oracleGeneral" oracleGeneral "$policy" "$2")"
    done
    compare "$1: exact curve, to distUtil" 0.1 "$3" "ptrace sim curve -i $1" \
        "$(dirname "${CACHESIM:-none/none}")/distUtil $1.oracleGeneral oracleGeneral stack_dist cntTxt $1.out"
    compare "$1: import then lru, to cachesim on text" 0.25 "$3" \
        "sh -c 'ptrace import --from pages $1.txt -o new && ptrace sim lru -i new --memory $2'" \
        "$(cachesim "$1.txt" txt lru "$2")"
    rm "$1.oracleGeneral"
}

rate() {
    row "zipf: $*" "$(seconds 3 "ptrace sim $* -i zipf")" "$(calculate "$REFERENCES / 20e6")" s 1
}

for name in zipf loops; do
    "$WORKLOADS/page_string" "$name" "$REFERENCES" >"$name.txt"
    policies "$name" 100000 1
done
for name in sqlite xz; do
    zstd -dq "$ROOT/tests/data/$name.pages.zst" -o "$name.txt"
    policies "$name" 64 3
done

echo "Against 20 million references a second:"
rate deferred-cache --memory 100000
rate deferred-cache --memory 100000 --cache 1000000
rate group-swap --group 8
rate group-swap --group 8 --fifo 1000000
rate group-swap --group 8 --classic
rate group-swap --group 8 --memory 100000

echo "Against 72 MiB:"
row "zipf: peak memory of import" "$(peak_mib ptrace import --from pages zipf.txt -o new)" 72 MiB 1
for model in fifo lru clock sieve s3fifo arc curve deferred-cache "group-swap --group 8"; do
    read -ra words <<<"$model"
    row "zipf: peak memory of $model" \
        "$(peak_mib ptrace sim "${words[@]}" -i zipf --memory 100000)" 72 MiB 1
done

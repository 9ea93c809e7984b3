#!/usr/bin/env bats
# Simulations over imported strings.
# Lists of numbers are split on purpose, and a helper may read what its own `run` left.
# shellcheck disable=SC2030,SC2031,SC2046
load common

# string PAGE...: makes ptrace.data of these references.
string() {
    printf '%s\n' "$@" | ptrace import --from pages - -o ptrace.data 2>/dev/null
}

@test "every row of expected.tsv matches" {
    local trace simulation result words rows=0
    while IFS=$'\t' read -r trace simulation result; do
        [[ -f $trace ]] || ptrace import --from pages "$DATA/$trace.pages.zst" -o "$trace"
        read -ra words <<<"$simulation"
        # shellcheck disable=SC2001
        query="select $(sed 's/\([a-z_]*\)=[0-9]*/"\1",/g; s/,$//' <<<"$result") from t"
        equal "$trace $simulation $(sql "$query order by rowid desc limit 1" \
            ptrace sim "${words[@]}" -i "$trace")" \
            "$trace $simulation $(tr -d 'a-z_=' <<<"${result// /|}")"
        rows=$((rows + 1))
    done < <(tail -n +2 "$DATA/expected.tsv")
    equal "$rows" 64
}

@test "compare, curve and a list of sizes agree with single runs" {
    ptrace import --from pages "$DATA/xz.pages.zst"
    query="select group_concat(memory_pages || ':' || misses) from t where policy = 'lru'"
    for model in lru curve compare; do
        equal "$(sql "$query" ptrace sim "$model" --memory 32,512K,2MiB)" 32:10612,128:4879,512:2118
    done
    equal "$(sql "select group_concat(misses) from t" ptrace sim compare -m 32 --policies opt,arc)" \
        10744,7442
    contains "$(ptrace sim compare --memory 32)" "10,744  7,442  s3fifo"
}

@test "group-swap counts the worked example" {
    string 10 11 20 12 13 10
    equal "$(sql "select faults, prepaged, saved, mean_occupancy from t where region = 'total'" \
        ptrace sim group-swap --group 4 --fifo 4)" "5|9|1|3.4"
}

@test "group-swap finds the group that suits each direction" {
    query='select "group", "offset", saved from t limit 1'
    string $(seq 1000 1639)
    equal "$(sql "$query" ptrace sim group-swap)" "64|0|630"
    string $(seq 1639 -1 1000)
    equal "$(sql "$query" ptrace sim group-swap)" "64|-63|630"
    equal "$(sql "$query" ptrace sim group-swap --classic)" "64|-63|630"
}

@test "group-swap charges the FIFO's frames to memory" {
    string $(seq 0 100 9900) $(seq 0 100 9900)
    equal "$(sql "select faults, saved, lru_misses, net_gain from t where region = 'total'" \
        ptrace sim group-swap --group 2 --fifo 8 --memory 100)" "200|0|100|-100"
}

@test "group-swap suggests a memory in which repeats would fault" {
    string $(seq 2000) $(seq 2000) $(seq 2000)
    contains "$(ptrace sim group-swap)" "try --memory 512."
}

@test "a region with no group is (other), and a glob that matches nothing is reported" {
    string 1 2 3
    run -0 --separate-stderr ptrace sim group-swap --group 'libc*=4' --format csv
    contains "$output" "(other),3,0,0"
    # shellcheck disable=SC2154
    contains "$stderr" "No region matches 'libc*'"
    equal "$(sql "select saved from t limit 1" ptrace sim group-swap -g '*imp*=4' -g 1)" 2
}

@test "hyper-page counts the page itself, and each page once" {
    string 1 2 2 3
    equal "$(sql "select group_concat(fraction) from t" \
        ptrace sim hyper-page --size 4 --max-interval 3)" 0.375,0.4375,0.5
}

@test "huge pages save on a dense range and waste on a sparse one" {
    query="select faults, saved_16k, saved_2m, wasted_bytes_2m / 4096 from t where region = 'total'"
    string $(seq 0 1023)
    equal "$(sql "$query" ptrace sim huge-pages)" "1024|768|1022|0"
    string 0 512 1024
    equal "$(sql "$query" ptrace sim huge-pages)" "3|0|0|1533"
}

@test "each predictor wins on its own pattern" {
    best="select predictor from t where coverage > 0.7 order by used desc limit 1"
    string $(seq 1 500)
    equal "$(sql "$best" ptrace sim prefetch)" next
    string $(seq 90000 -1000 1000)
    equal "$(sql "$best" ptrace sim prefetch)" stride
    string $(for _ in {1..20}; do seq 1 30 | awk '{ print $1 * $1 * 10 }'; done)
    equal "$(sql "$best" ptrace sim prefetch)" successor
    equal "$(sql "$best" ptrace sim prefetch --min-samples 30)" ""
}

@test "the curve names a loop's knee" {
    string $(for _ in {1..5}; do seq 1 300; done)
    run -0 ptrace sim curve
    contains "$output" "Knee at 1.17 MiB (300 pages): misses fall from 1,500 to 300"
    contains "$output" "####"
    equal "$(sql "select group_concat(memory_pages) from t" ptrace sim curve --all)" 1,300
}

@test "a few misses make neither a knee nor a best policy" {
    string $(seq 1 300) $(seq 1 9)
    lacks "$(ptrace sim curve)" Knee
    string $(seq 1 300) 1 2 1 3 1 4 1
    equal "$(ptrace sim compare --memory 2 --policies fifo,lru | awk 'END { print $4, $5, $6 }')" '305 304 -'
}

@test "every model answers with no options, in every format, also when nothing passes the filter" {
    ptrace import --from pages "$DATA/xz-misses.pages.zst"
    mapfile -t models < <(ptrace sim --help | sed -n '/The models:/,$s/^  \([a-z][^ ]*\) .*/\1/p')
    equal "${#models[@]}" 15
    for model in "${models[@]}"; do
        contains "$(ptrace sim "$model")" "Level imported"
        between "$(sql "select count(*) from t" ptrace sim "$model")" 1 200
        equal "$(ptrace sim "$model" --format json | jq ".\"$model\" | length > 0")" true
        run -0 ptrace sim "$model" --region none
        lacks "$output" nan
    done
}

@test "filters shorten the string" {
    string 1 2 3 1 2 3
    equal "$(sql 'select "references", misses from t' ptrace sim lru --memory 3 --last 4)" "4|3"
}

@test "huge sizes cost nothing, and page numbers may use all 64 bits" {
    string 0 1 18446744073709551614 5 1 9223372036854775808
    huge=9007199254740992
    equal "$(sql "select distinct misses from t" ptrace sim compare --memory $huge)" 5
    equal "$(sql "select swaps from t" ptrace sim deferred-cache -m $huge --cache $huge)" 5
    equal "$(sql "select faults, saved from t limit 1" \
        ptrace sim group-swap --group 512 --fifo 1T --memory 4T)" "5|2"
    for model in hyper-page huge-pages readahead "prefetch --fifo $huge"; do
        read -ra words <<<"$model"
        ptrace sim "${words[@]}"
    done
}

# refused STATUS MESSAGE ARGUMENT...
refused() {
    run "-$1" --separate-stderr ptrace sim "${@:3}"
    contains "$stderr" "$2"
    equal "$output" ""
}

@test "bad options are refused with the reason" {
    refused 1 ptrace.data lru
    string 1 2 3
    refused 2 "needs a model"
    refused 2 "does not know 'mru'" mru
    refused 2 "takes its trace with -i" lru other.data
    refused 2 "not a size" lru --memory 0
    refused 2 "from 1 to 512" group-swap --group 513
    refused 2 "from -3 to 0" group-swap --group 4:-4
    refused 2 "from -3 to 0" group-swap --group 4:1
    refused 1 "part of memory" group-swap --memory 64 --fifo 64
    refused 1 "at least the group" group-swap --classic --group 8 --fifo 4
    refused 1 "takes no --memory" group-swap --classic --memory 1000
    refused 1 "limited to 1,000" hyper-page --max-interval 1001
    refused 1 "limited to 256" prefetch --depth 257
    refused 1 "from 0 to 1" prefetch --confidence 2
    refused 1 "limited to 65,536" readahead --readahead-kb 65537
}

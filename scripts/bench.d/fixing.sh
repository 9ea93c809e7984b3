#!/usr/bin/env bash
# What `prefetch` and `order` gain on real programs. Only private copies of files are evicted.

evicting() {
    echo "dd if=$1 iflag=nocache count=0 status=none"
}

# loaded_mib COMMAND: how much of the big file a cold start leaves in memory.
loaded_mib() {
    eval "$(evicting "$big"); $1"
    calculate "$(fincore --bytes --noheadings --output RES "$big") / 2^20"
}

# The node binary of Debian's own package is a stub, and its library holds the code.
copy_node() {
    local library
    cp "$(command -v node)" node
    library=$(ldd node | awk '/libnode/ { print $3 }')
    big=node
    if [[ $library ]]; then
        cp "$library" .
        big=$(basename "$library")
        export LD_LIBRARY_PATH=$PWD
    fi
    sync "$big"
}

prefetching() {
    local start='./node -e 1' cold warm peer ours
    copy_node
    # shellcheck disable=SC2086
    ptrace run --level touches --cold -- $start 2>/dev/null
    ptrace prefetch -o list 2>/dev/null
    # Each loader is started by a shell, as vmtouch needs one to start node after it.
    local commands=("sh -c 'exec $start'" "sh -c 'vmtouch -qt $big; exec $start'"
        "sh -c 'exec ptrace prefetch list -- $start'")
    local round
    for ((round = 0; round < RUNS * 3; round++)); do
        echo "$(RUNS=1 PREPARE=$(evicting "$big") medians "${commands[@]}")" \
            "$(RUNS=1 PREPARE=$start medians "${commands[0]}")"
    done >rounds
    read -r cold peer ours warm < <(jq -Rrn '[inputs | split(" ") | map(tonumber * 1000)] |
        transpose | map(sort | .[length / 2 | floor]) | join(" ")' rounds)
    row "node start with prefetch, against a warm one" "$ours" "$warm" ms -
    row "cold penalty left, against no help" "$(calculate "$ours - $warm")" \
        "$(calculate "$cold - $warm")" ms 0.25
    row "cold penalty left, against vmtouch -t" "$(calculate "$ours - $warm")" \
        "$(calculate "$peer - $warm")" ms 0.5
    row "read from disk, against vmtouch -t" "$(loaded_mib "${commands[2]}")" \
        "$(loaded_mib "${commands[1]}")" MiB 0.25
}

# link_compiler OUTPUT FLAG...: a compiler's back end, with all of LLVM's targets linked in.
link_compiler() {
    # shellcheck disable=SC2046
    g++ -fuse-ld=lld -Wl,--gc-sections,--no-warn-symbol-ordering -o "$@" back_end.o \
        $(llvm-config-14 --ldflags --link-static --libs all-targets passes bitreader) -lz -ltinfo
    sync "$1"
}

code_pages() {
    ptrace run --level touches -- "./$1" <input.bc &>/dev/null
    ptrace report regions --region "$1" --space text --format json | jq '.regions[0].distinct_pages'
}

major_faults() {
    eval "$(evicting "$1")"
    /usr/bin/time -f %F "./$1" <input.bc 2>&1 >/dev/null
}

ordering() {
    gcc -O2 -c -I"$(llvm-config-14 --includedir)" "$ROOT/scripts/bench.d/fixing/back_end.c"
    clang-14 -O2 -Xclang -disable-llvm-passes -emit-llvm -c -I"$(llvm-config-14 --includedir)" \
        -o input.bc "$ROOT/scripts/bench.d/fixing/back_end.c"
    link_compiler plain
    # shellcheck disable=SC2046
    row "order, against callgrind" $(RUNS=3 medians "sh -c 'ptrace order -- ./plain <input.bc'" \
        "sh -c 'valgrind --tool=callgrind ./plain <input.bc'") s 0.1
    link_compiler ordered -Wl,--symbol-ordering-file=ptrace.order
    row "code pages touched when ordered, against before" "$(code_pages ordered)" \
        "$(code_pages plain)" "" 0.503
    row "major faults of a cold start when ordered, against before" "$(major_faults ordered)" \
        "$(major_faults plain)" "" 0.3
}

(prefetching)
ordering

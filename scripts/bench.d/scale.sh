# shellcheck shell=bash
# Every command that reads a trace, in each format and under a filter, on traces of growing size.
#   SIZES   their records (default "1000000 10000000"; add 100000000 for the largest)
#   KINDS   "recorded", "imported" or, by default, both
#   ONLY    a regular expression that picks commands
#   TRACES  a folder that keeps the traces between runs
read -ra SIZES <<<"${SIZES:-1000000 10000000}"
TRACES=${TRACES:-$PWD}
SMALL_TARGET_MS=50
LONGEST_SECONDS=${LONGEST_SECONDS:-600}
# Time and memory may grow this much faster than the records: for sorting, and for the caches that
# a larger trace outgrows. Below a tenth of a second, start-up hides the growth.
SLACK=2
FILTER='--no-flag EXEC --region * --since 1us'

choices() {
    ptrace complete -- "$@"
}

# The words that a command needs besides its trace, a line for each way to run it.
ways_to_run() {
    case $1 in
    export) choices export --to '' | sed 's/^/--to /' ;;
    html | prefetch) echo "-o /dev/null" ;;
    report) echo && choices report '' | sed 's/^by$/by process,region,caller\nby page/' ;;
    *) choices "$1" '' | grep . || echo ;;
    esac
}

variants() {
    echo "$*"
    choices "$2" --format '' | awk -v command="$*" '/^(csv|json)$/ { print command, "--format", $0 }'
    [[ -z $(choices "$2" --region) ]] || echo "$* $FILTER"
}

# TRACE stands for the trace.
list_commands() {
    local command words
    for command in $(choices ''); do
        [[ $(choices "$command" --input) ]] || continue
        ways_to_run "$command" | while read -r words; do
            variants ptrace "$command" "${words:+$words }-i TRACE"
        done
    done
    variants ptrace diff TRACE TRACE
    echo "ptrace import --from pages TRACE.pages -o copy"
    echo "ptrace pages TRACE"
    echo "ptrace runs TRACE"
    echo "list_records summary TRACE"
}

# Real programs with many functions and regions, and then every kind of breadth at once.
# shellcheck disable=SC2016
make_recorded() {
    ptrace run -o "$1" --stacks full -- sh -c '
        node -e "JSON.stringify(Array.from({length: 2e5}, (_, i) => ({i, name: i + {}})))"
        java -version
        clang -O2 -c -D_GNU_SOURCE -o /dev/null "$ROOT/tests/workloads/torture.c"
        sprawl "$0"' "$2"
}

# The worst for caches and hash tables: no order, and nearly half as many pages as references.
make_imported() {
    awk -v count="$2" 'BEGIN { for (i = 0; i < count; i++) print int(rand() * count / 2) * 3 }' |
        ptrace import --from pages -o "$1"
}

# measure COMMAND TRACE: prints the CPU seconds and the MiB. Fails if the trace cannot support it.
measure() {
    local words status=0
    read -ra words <<<"${1//TRACE/$2}"
    /usr/bin/time -f '%U %S %M' -o usage timeout "$LONGEST_SECONDS" "${words[@]}" &>/dev/null ||
        status=$?
    ((status != 1)) || return 1
    ((status == 0)) || echo "$1: status $status on $2" >&2
    tail -1 usage | awk '{ print $1 + $2, $3 / 1024 }'
}

time_small() {
    local command seconds
    ptrace run -o small --level references --stacks full -- true 2>/dev/null
    ptrace export --to pages -i small -o small.pages 2>/dev/null
    for command in "${commands[@]}"; do
        measure "$command" small >/dev/null || continue
        seconds=$(medians "${command//TRACE/small}")
        echo "$(calculate "$seconds * 1000") ${command/ -i TRACE/}"
    done | sort -rn | awk 'NR <= 3' | while read -r ms command; do
        row "small: $command" "$ms" "$SMALL_TARGET_MS" ms 1
    done
}

time_large() {
    local kind=$1 size trace command figures
    for size in "${SIZES[@]}"; do
        trace=$TRACES/$kind-$size
        [[ -e $trace ]] || "make_$kind" "$trace" "$size" &>/dev/null
        [[ -e $trace.pages ]] || ptrace export --to pages -i "$trace" -o "$trace.pages" 2>/dev/null
    done
    printf '\n%-58s CPU seconds and peak MiB at %s records\n' "$kind" "${SIZES[*]}"
    for command in "${commands[@]}"; do
        figures=''
        for size in "${SIZES[@]}"; do
            figures+="$size $(measure "$command" "$TRACES/$kind-$size") " || continue 2
        done
        command=${command/"$FILTER"/(filtered)}
        awk -v what="${command/ -i TRACE/}" -v slack="$SLACK" '{
            printf "%-58s", what
            for (i = 1; i < NF; i += 3) {
                printf " %7.2f %6.0f", $(i + 1), $(i + 2)
                if (i == 1)
                    continue
                most = slack * $i / $(i - 3)
                missed += $(i + 1) > most * ($(i - 2) > 0.1 ? $(i - 2) : 0.1) || $(i + 2) > most * $(i - 1)
            }
            print missed ? "  MISSED" : ""
        }' <<<"$figures"
    done
}

PATH=$WORKLOADS:$PATH
mapfile -t commands < <(list_commands | grep -E -- "${ONLY:-.}")
time_small
for kind in ${KINDS:-recorded imported}; do
    time_large "$kind"
done

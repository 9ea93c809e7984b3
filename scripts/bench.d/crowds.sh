# shellcheck shell=bash
# The recorder on many processes, threads and mappings and on large programs, busy and idle.
perf='perf record -q -B -N --no-bpf-event -e page-faults -c1 -d -o perf.data'
IDLE_SECONDS=4
PATH=$WORKLOADS:$PATH

printf '%-30s %9s %9s %9s %9s\n' seconds untraced perf faults touches
for command in "crowds processes "{1000,10000} "crowds threads "{500,5000} "crowds mappings "{5000,50000} \
    "crowds sparse 50000" "node -e 1" "java -version" "clang --version"; do
    read -ra times < <(medians "$command" "$perf -- $command" "ptrace run -- $command" \
        "ptrace run --level touches -- $command")
    printf '%-30s %9.2f %9.2f %9.2f %9.2f\n' "$command" "${times[@]}"
done

cpu_ns() {
    awk '{ sum += $1 } END { printf "%.0f", sum }' /proc/"$1"/task/*/schedstat
}

echo "Per cent of a core that the recorder takes while the program is idle:"
for crowd in "threads 1" "threads 500" "processes 1000" "mappings 50000" "files 3000" "sparse-file 5000"; do
    read -ra words <<<"$crowd"
    ptrace run -- crowds "${words[@]}" 600 2>/dev/null &
    sleep "$IDLE_SECONDS"
    before=$(cpu_ns $!)
    sleep "$IDLE_SECONDS"
    row "$crowd" "$(calculate "($(cpu_ns $!) - $before) / $IDLE_SECONDS / 1e7")" 2 % 1
    kill $!
    wait $! || true
done

# shellcheck shell=bash
# `print` and `report functions` beside perf, each on its own recording of the same program.

# compare WHAT LIMIT COMMAND...
compare() {
    local what=$1 limit=$2 print csv script report perf_report
    shift 2
    ptrace run -- "$@" &>/dev/null
    perf record -B -N --no-bpf-event -e page-faults -c1 -d -m 64M -- "$@" &>/dev/null
    read -r print csv script report perf_report < <(medians 'ptrace print' \
        'ptrace print --format csv' 'perf script -F time,addr,ip,sym,dso' \
        'ptrace report functions' 'perf report --stdio --sort sym')
    row "print, $what (perf script)" "$print" "$script" s "$limit"
    row "print as CSV, $what (perf script)" "$csv" "$script" s -
    row "report functions, $what (perf report)" "$report" "$perf_report" s "$limit"
}

compare 'the storm' 0.25 "$WORKLOADS/storm" 1000000
compare 'a Python job' 0.25 python3 -c '
import json
for _ in range(4):
    json.loads(json.dumps([{"id": i, "name": str(i) * 9} for i in range(300000)]))'
compare 'a gcc compile' - gcc -O2 -c "$ROOT/tests/workloads/refill.c"

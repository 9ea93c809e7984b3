#!/usr/bin/env bats
# shellcheck disable=SC2154,SC2016
load common

# counter NAME [COLUMN]: from counts.csv.
counter() {
    sqlite3 :memory: '.import --csv counts.csv t' "select ${2:-value} from t where counter = '$1'"
}

meter() {
    ptrace meter --format csv -o counts.csv "$@"
}

@test "meter agrees with the program's own getrusage" {
    meter -- "$WORKLOADS/measuring" spend >own
    read -r faults peak written <own
    between "$(counter minor_faults)" "$faults" $((faults + 30))
    between "$(counter peak_memory)" $((peak - 1000000)) $((peak + 1000000))
    between "$(counter disk_writes)" "$written" $((written + 65536))
    equal "$(counter wired_memory)" 1048576
    between "$(counter voluntary_context_switches)" 20 100
    between "$(counter elapsed)" 200000000 60000000000
    equal "$(counter cpu)" $(($(counter user) + $(counter system)))
}

@test "meter agrees with perf stat" {
    needs faults
    perf stat -x, -e minor-faults:u true 2>/dev/null || skip "needs perf for this kernel"
    perf stat -x, -o perf.csv -e minor-faults:u "$WORKLOADS/measuring" spend
    theirs=$(awk -F, '/minor-faults/ { print $1 }' perf.csv)
    meter -e minor-faults:u -- "$WORKLOADS/measuring" spend
    between "$(counter minor-faults:u)" $((theirs - 10)) $((theirs + 10))
}

@test "user and kernel mode add up, over children too" {
    needs kernel-faults
    meter -e page-faults:u,page-faults:k -e page-faults -- sh -c 'dd if=/dev/zero of=/dev/null bs=1M count=1; true'
    equal "$(counter page-faults)" $(($(counter page-faults:u) + $(counter page-faults:k)))
    between "$(counter page-faults:k)" 1 400
}

@test "without privilege, no count is a false zero" {
    needs_root
    as_user ptrace meter --format csv -o - -e page-faults,cs -- sleep 0.01 >counts.csv
    [[ $(counter cs note) == "not permitted"* && ! $(counter cs) ]] || between "$(counter cs)" 1 100
}

@test "a hardware event is counted, or said to be absent, and the rest still count" {
    needs faults
    meter -e cycles:u,page-faults -- true
    [[ $(counter cycles:u note) == "not supported"* && ! $(counter cycles:u) ]] ||
        between "$(counter cycles:u)" 1 1000000000
    between "$(counter page-faults)" 10 1000
}

@test "an unknown event runs nothing, and the names are listed" {
    run -125 ptrace meter -e page-faults,cykles -- touch ran
    contains "$output" "unknown event 'cykles'"
    contains "$output" "dTLB-load-misses"
    [[ ! -e ran ]]
}

@test "repeats give statistics, and the first failure is the status" {
    run -4 meter --repeat 3 -- sh -c 'echo >>runs; test "$(wc -l <runs)" != 2 || { sleep 0.2; exit 4; }'
    equal "$(wc -l <runs) $(counter elapsed runs)" "3 3"
    equal "$(counter elapsed 'minimum + 0 < value + 0 and value + 0 < maximum + 0 and deviation + 0 > 0')" 1
    between "$(counter elapsed maximum)" 200000000 60000000000
}

@test "meter leaves the output and the status to the program" {
    run --separate-stderr -3 ptrace meter -- sh -c 'echo mine; exit 3'
    equal "$output" mine
    contains "$stderr" "minor faults"
    run -139 ptrace meter --repeat 5 -- sh -c 'echo >>runs; kill -SEGV $$'
    equal "$(wc -l <runs)" 1
    run -127 ptrace meter -- ./absent
}

@test "--show-config prints the experiment and runs nothing" {
    needs faults
    run -0 ptrace meter --show-config -r 4 -e faults:u -- touch ran
    contains "$output" "4 runs of touch ran"
    [[ $output =~ faults:u\ +count\ +user\ +perf\ event,\ type\ 1,\ config\ 0x2\ +ready && ! -e ran ]]
}

# at_prompt SHELL OPTION: a session that meters three commands.
at_prompt() {
    printf '%s\n' "eval \"\$(ptrace meter --shell $1)\"" "$WORKLOADS/measuring spend" '' false \
        'echo "status $?"' 'eval "$(ptrace meter --shell off)"' true true |
        HISTFILE=/dev/null setsid -w "$1" "$2" -i >session 2>&1
    grep -ao 'ptrace: .* elapsed.*' session >metered
    equal "$(wc -l <metered)" 3
    contains "$(head -1 metered)" "; 10,"
    [[ $(tail -1 metered) =~ \;\ [0-9]{1,2}\ minor ]]
    contains "$(cat session)" "status 1"
}

@test "bash prints a line after each command until it is switched off" {
    at_prompt bash --norc
}

@test "zsh prints a line after each command until it is switched off" {
    at_prompt zsh -f
}

@test "libptrac counts sections, with events chosen at run time" {
    needs faults
    PTRAC_EVENTS=minor-faults:u,task-clock run -0 "$WORKLOADS/measuring" count
    contains "$output" "minor-faults:u (user mode): 3 sections, mean 200.0, deviation 100.0, minimum 100, maximum 300"
    [[ $output =~ task-clock.*overhead\ [1-9][0-9]*\ removed ]]
    contains "$output" "last 300"
    PTRAC_EVENTS=cykles run -1 "$WORKLOADS/measuring" count
    contains "$output" "'cykles' is unknown"
}

@test "libptrac times a short function to a count or a time, less the clock's cost" {
    run -0 "$WORKLOADS/measuring" time
    read -r made calls in_histogram fullest minimum mean overhead <<<"${lines[0]}"
    equal "$made $calls $in_histogram $fullest" "500 500 500 15"
    between "$minimum" 19900 21000
    ((mean >= minimum && overhead > 0))
    read -r made calls _ <<<"${lines[1]}"
    equal "$made" "$calls"
    between "$calls" 1 1000
    read -r _ _ _ _ minimum _ overhead <<<"${lines[2]}"
    between "$minimum" 0 $((overhead / 2))
}

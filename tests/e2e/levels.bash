# Shared by the tests of levels `touches` and `references`.

# Copies the workloads to where as_user can reach them, and makes a cached file of 1,024 pages.
prepare() {
    needs "${1:-touches}"
    cp "$WORKLOADS"/{reuse,unharmed,torture} .
    head -c 4M /dev/urandom >pages
}

# The pages of that file which the trace shows, in order.
pages_seen() {
    records "select group_concat(page, ' ') from (select offset / 4096 as page from t
             where region like '%/pages' and flags not like '%ASYN%' order by serial)" --event in "$@"
}

# same_as_untraced OPTIONS COMMAND...: compares stdout and the exit status. WHO may be as_user.
same_as_untraced() {
    local options expected got
    read -ra options <<<"$1"
    shift
    expected=$(${WHO:-} "$@" || echo "status $?")
    rm -f ptrace.data*
    got=$(${WHO:-} timeout 60 ptrace run "${options[@]}" -- "$@" || echo "status $?")
    equal "$got" "$expected"
}

# eventually COMMAND...
eventually() {
    local try
    for ((try = 0; try < 1000; try++)); do
        "$@" && return
        sleep 0.01
    done
    echo "never true: $*" && false
}

tracer_of() {
    awk '/^TracerPid/ { print $2 }' "/proc/$1/status"
}

is_traced() {
    [[ $(tracer_of "$1") != 0 ]]
}

is_untraced() {
    [[ $(tracer_of "$1") == 0 ]]
}

# Sets ANONYMOUS to the options with which anonymous re-use is watched here.
needs_anonymous_reuse() {
    ANONYMOUS=(--level references)
    has_swap && return
    needs user-pager
    ANONYMOUS+=(--user-pager)
}

# check_working_sets RESIDENT LOOP...: in MiB. A few pages may have been mapped since the last phase.
check_working_sets() {
    ptrace run "${ANONYMOUS[@]}" -- ./reuse phases "$@"
    for mib in "${@:2}"; do
        between "$(sql "select touched_pages from t where mark = '$mib'" \
            ptrace report working-set --by mark --function loop --space anon)" \
            $((mib * 254)) $((mib * 256))
    done
}

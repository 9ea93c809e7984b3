# Loaded by every end-to-end test. Each test runs in an empty folder with its own recorder state.
bats_require_minimum_version 1.5.0

ROOT=$(realpath "$BATS_TEST_DIRNAME/../..")
BUILD=$(realpath "${BUILD:-$ROOT/build}")
export ROOT BUILD WORKLOADS=$BUILD/workloads DATA=$ROOT/tests/data PATH=$BUILD:$PATH

setup() {
    # Not under BATS_TEST_TMPDIR: as_user needs a way in, and mincore tests need a real disk.
    SCRATCH=$(mktemp -d /var/tmp/ptrace-test.XXXXXX)
    chmod 777 "$SCRATCH"
    cd "$SCRATCH" || return
    export XDG_RUNTIME_DIR=$SCRATCH/runtime
    mkdir -m 700 "$XDG_RUNTIME_DIR"
    unset PAGER VISUAL EDITOR
}

teardown() {
    ptrace off &>/dev/null || true
    rm -rf "$SCRATCH"
}

# sql QUERY COMMAND...: runs QUERY over the command's CSV output, as table t with numbers as numbers.
sql() {
    local query=$1 csv=$SCRATCH/query-$BASHPID.csv
    shift
    "$@" --format csv >"$csv" || return
    sqlite3 :memory: "create table t($(head -1 "$csv" | sed 's/[^,]*/"&" numeric/g'))" \
        ".import --csv --skip 1 $csv t" "$query"
}

# records QUERY [FILTER...]: the same over the listing of ptrace.data.
records() {
    sql "$1" ptrace print "${@:2}"
}

equal() {
    [[ $1 == "$2" ]] || { printf 'expected: %s\n     got: %s\n' "$2" "$1" && false; }
}

# between VALUE LOW HIGH
between() {
    [[ $1 =~ ^-?[0-9]+$ ]] && (($1 >= $2 && $1 <= $3)) && return
    echo "expected $2 to $3, got '$1'" && false
}

contains() {
    [[ $1 == *"$2"* ]] || { printf 'expected to find: %s\nin: %s\n' "$2" "$1" && false; }
}

lacks() {
    [[ $1 != *"$2"* ]] || { printf 'expected not to find: %s\nin: %s\n' "$2" "$1" && false; }
}

needs_root() {
    ((EUID == 0)) || skip "needs root"
}

# needs FEATURE: skips unless `ptrace doctor` finds that it works.
needs() {
    local row
    row=$(sql "select works, detail from t where feature = '$1'" ptrace doctor)
    [[ $row == yes* ]] || skip "needs $1: ${row#*|}"
}

# With swap, level `references` watches anonymous pages unasked.
has_swap() {
    [[ $(sql "select works from t where feature = 'swap'" ptrace doctor) == yes ]]
}

# as_user COMMAND...: runs it without privilege. The build may be out of that user's reach, so
# `ptrace` is a copy, and a workload must be copied here first.
as_user() {
    if ((EUID != 0)); then
        "$@"
        return
    fi
    if [[ ! -d $SCRATCH/user ]]; then
        install -d -o nobody -m 700 "$SCRATCH/user"{,/runtime}
        install "$BUILD/ptrace" "$SCRATCH/user"
    fi
    setpriv --reuid nobody --regid nogroup --clear-groups env HOME="$SCRATCH/user" \
        XDG_RUNTIME_DIR="$SCRATCH/user/runtime" PATH="$SCRATCH/user:/usr/bin:/bin" "$@"
}

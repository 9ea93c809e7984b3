# Loaded by the tests that change or watch the whole system. They run as root, and only in a guest.
# shellcheck source=tests/e2e/common.bash
source "$BATS_TEST_DIRNAME/../e2e/common.bash"

if ! grep -q ptrace_guest= /proc/cmdline; then
    echo "tests/vm changes the system's settings; run it through scripts/vm-test" >&2
    exit 1
fi

CGROUP=/sys/fs/cgroup/subject

teardown() {
    ptrace off &>/dev/null || true
    if [[ -d $CGROUP ]]; then
        echo 1 >"$CGROUP/cgroup.kill"
        until find "$CGROUP" -depth -type d -delete 2>/dev/null; do sleep 0.1; done
    fi
    [[ ! -f $SCRATCH/undo ]] || tac "$SCRATCH/undo" | sh
    rm -rf "$SCRATCH"
}

# setting_in FILE VALUE: until the test ends.
setting_in() {
    echo "echo $(<"$1") >$1" >>"$SCRATCH/undo"
    echo "$2" >"$1"
}

# setting kernel/NAME VALUE: the same for a sysctl.
setting() {
    setting_in "/proc/sys/$1" "$2"
}

swap_on() {
    grep -q vdb /proc/swaps && return
    /boot/busybox swapon /dev/vdb
    echo "/boot/busybox swapoff /dev/vdb" >>"$SCRATCH/undo"
}

# in_cgroup LIMIT COMMAND...: runs it in $CGROUP, with that much memory ("max" for no limit).
in_cgroup() (
    mkdir -p "$CGROUP"
    echo "$1" >"$CGROUP/memory.max"
    echo "$BASHPID" >"$CGROUP/cgroup.procs"
    exec "${@:2}"
)

# cgroup_count NAME: a counter of memory.stat, since the cgroup was made.
cgroup_count() {
    awk -v name="$1" '$1 == name { print $2 }' "$CGROUP/memory.stat"
}

on_kernel() {
    [[ $(uname -r) == "$1".* ]] || skip "is about Linux $1"
}

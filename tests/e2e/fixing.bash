# Shared by the tests of prefetch and advise.

# make_file NAME MEBIBYTES: on disk, so that it can be evicted.
make_file() {
    dd if=/dev/zero of="$1" bs=1M count="$2" conv=fsync status=none
}

evict() {
    local file
    sync "$@"
    for file; do
        dd if="$file" iflag=nocache count=0 status=none
    done
}

resident() {
    fincore --noheadings --raw --output PAGES "$1"
}

# usage FORMAT COMMAND...: what the kernel counted for the command, in the terms of time(1).
usage() {
    /usr/bin/time -o usage -f "$1" "${@:2}" >/dev/null
    cat usage
}

# link_scattered FLAG...: links a 48 MB program of which one function in twenty runs.
link_scattered() {
    [[ -f $BATS_FILE_TMPDIR/scattered.o ]] ||
        "$ROOT/tests/workloads/many-functions.sh" 4000 12000 |
        gcc -x c -O0 -ffunction-sections -c -o "$BATS_FILE_TMPDIR/scattered.o" -
    gcc "$BATS_FILE_TMPDIR/scattered.o" -fuse-ld=lld "$@"
}

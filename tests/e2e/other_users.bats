#!/usr/bin/env bats
# Root among other people's files, users beside each other, and what a trace must not hold.
load common

# A folder for root alone, with a file that no command may touch.
guard_secret() {
    needs_root
    mkdir -m 700 secret
    echo precious >secret/file
}

secret_is_intact() {
    equal "$(ls -A secret) $(cat secret/file)" "file precious"
}

as_daemon() {
    setpriv --reuid daemon --regid daemon --clear-groups env PATH="$SCRATCH/user:/usr/bin:/bin" "$@"
}

@test "no -o follows another user's link, as the file, as a folder or behind our own link" {
    guard_secret
    ptrace run -o trace -- true
    as_user ln -s secret/file link
    as_user ln -s secret/new dangling
    as_user ln -s secret folder
    ln -s link own
    echo 1 >pages
    for path in link dangling folder/file folder/new own; do
        for command in "print -i trace" "print -i trace --append" "html -i trace" \
            "export -i trace --to folded" "prefetch -i trace" "import --from pages pages" on; do
            # shellcheck disable=SC2086
            run -1 ptrace $command -o $path
            contains "$output" "symbolic link"
        done
        run -125 ptrace run -o $path -- true
        run -125 ptrace meter -o $path -- true
    done
    secret_is_intact
}

@test "our own links, those of whoever ran sudo, and /dev/fd are followed" {
    needs_root
    mkdir real
    ln -s real own
    ln -s own/listing listing
    as_user ln -s real theirs
    ptrace run -o own/trace -- true
    SUDO_UID=$(id -u nobody) ptrace run -o theirs/trace -- true
    ptrace print -i real/trace -o listing
    equal "$(echo real/*)" "real/listing real/trace real/trace.old"
    equal "$(ptrace print -i real/trace -o /dev/fd/7 7>&1 >/dev/null)" "$(cat listing)"
    { echo first >&2 && ptrace print -i real/trace -o /dev/stderr; } 2>log
    equal "$(cat log)" "first"$'\n'"$(cat listing)"
}

@test "a link at NAME.old is replaced, and a folder that is swapped for one changes nothing" {
    guard_secret
    ptrace run -- true
    as_user ln -s secret/file ptrace.data.old
    ptrace run -- true
    as_user mkdir theirs
    ptrace on --ring 100 -o theirs/file
    as_user sh -c 'mv theirs moved; ln -s secret theirs'
    ptrace off
    ptrace report -i moved/file
    secret_is_intact
}

@test "a listing goes into no pipe or file that another user has laid out for it" {
    needs_root
    ptrace run -- true
    as_user sh -c 'mkfifo pipe; touch file'
    run -1 timeout 20 ptrace print -o pipe
    run -1 ptrace print --append -o file
    contains "$output" "another user's"
    [[ ! -s file ]]
}

@test "a run that could not replace another user's trace does not start" {
    needs_root
    chmod +t .
    ptrace run -- true
    run -125 as_user ptrace run -- touch ran
    [[ ! -e ran ]]
}

@test "a runtime folder or state file that is a link or another's is not used" {
    guard_secret
    ln -s "$PWD/secret" runtime/ptrace
    run -1 ptrace on
    ptrace run -- true
    rm runtime/ptrace
    install -d -o nobody -m 700 runtime/ptrace
    printf 'forged\0\1words' >runtime/ptrace/on
    for command in on off status; do
        run -1 ptrace $command
        contains "$output" "not a private folder"
    done
    chown root runtime/ptrace
    ln -sf "$PWD/secret/file" runtime/ptrace/on
    run -1 ptrace on
    run -1 ptrace off
    secret_is_intact
}

@test "one user cannot stop, mark, follow or read another's recording" {
    needs_root
    needs faults
    sleep 600 3>&- &
    local roots=$!
    run -1 as_user ptrace on -p $roots -o stolen
    kill $roots
    mkfifo -m 666 go
    as_user bash -c 'ptrace on; read -r <go; ptrace off' 3>&- &
    until [[ -e ptrace.data ]]; do sleep 0.02; done
    # With a /tmp of its own, since that is where it turns from a runtime folder of another's.
    export -f as_daemon
    unshare --mount bash -c "mount -t tmpfs none /tmp; export XDG_RUNTIME_DIR=$SCRATCH/user/runtime
        chmod 755 user; SCRATCH=$SCRATCH
        for command in off 'mark theirs' status print; do as_daemon ptrace \$command; echo \$?; done" >said
    echo >go
    wait $!
    equal "$(grep -x '[0-9]*' said | xargs)" "1 1 1 1"
    run -1 ptrace print --since theirs
}

@test "no byte of a trace comes from the program's heap, stack or environment" {
    needs references
    cat >keeper.c <<'END'
#include <stdlib.h>
#include <string.h>
static void fill(volatile char *to, size_t size) {
    for (size_t at = 0; at < size; at++)
        to[at] = getenv("SECRET")[at % 8];
}
int main(void) {
    char on_stack[4096];
    fill(on_stack, sizeof on_stack);
    fill(malloc(1 << 20), 1 << 20);
}
END
    cc -finstrument-functions -o keeper keeper.c
    # Prints the file, and each compressed part of it unpacked.
    cat >unpack.py <<'END'
import re, subprocess, sys
trace = open("ptrace.data", "rb").read()
sys.stdout.buffer.write(trace)
for frame in re.finditer(re.escape(b"\x28\xb5\x2f\xfd"), trace):
    sys.stdout.buffer.write(
        subprocess.run(["zstd", "-dc"], input=trace[frame.start():], capture_output=True).stdout)
END
    for options in "--stacks full" "--source perf --profile --calls" "--level references --reads"; do
        # shellcheck disable=SC2086
        SECRET=hunter22 ptrace run $options -- sh -c ./keeper
        python3 unpack.py >bytes
        grep -q libc.so bytes
        ptrace print --format csv >>bytes
        run -1 grep -caE 'hunter|SECRET|7265746e7568' bytes
    done
    lacks "$(SECRET=hunter22 ptrace meter -- ./keeper 2>&1)" hunter
}

#!/usr/bin/env bats
# shellcheck disable=SC2154 # `run` sets $stderr
load common
load fixing

# ranges NAME: the list's ranges of that file, as "FIRST_PAGE+PAGES".
ranges() {
    grep -F "/$1\"" list | awk '{ print $1 / 4096 "+" $2 / 4096 }' | xargs
}

# touch_pages FILE PAGE...: a command that maps the file and reads those pages.
TOUCH='import mmap, os, sys
bytes = mmap.mmap(os.open(sys.argv[1], os.O_RDONLY), 0, access=mmap.ACCESS_COPY)
for page in sys.argv[2:]: bytes[int(page) * 4096]'
record_touches() {
    ptrace run --level touches "${options[@]}" -- /usr/bin/python3 -I -c "$TOUCH" "$@"
}

# line FILE OFFSET LENGTH
line() {
    echo "$2 $3 $(stat -c '%s %.9Y' "$1" | tr -d .) \"$PWD/$1\""
}

@test "a list has the touched ranges in order of first use, with small gaps closed" {
    make_file data 4
    record_touches data 900 100 103 500 901
    ptrace prefetch -o list
    equal "$(ranges data)" "900+2 100+4 500+1"
    ptrace prefetch -o list --gap 0
    equal "$(ranges data)" "900+2 100+1 103+1 500+1"
}

@test "several traces make one list, and loading it reads those pages and no others" {
    make_file data 4
    record_touches data 10 500
    record_touches data 11 700
    ptrace prefetch -i ptrace.data -i ptrace.data.old -o list
    equal "$(ranges data | xargs -n1 | sort -n | xargs)" "10+2 500+1 700+1"
    evict data
    ptrace prefetch list
    equal "$(resident data)" 4
}

@test "a trace of level faults gives all that a fault may have mapped, and says so" {
    make_file data 4
    ptrace run -- /usr/bin/python3 -I -c "$TOUCH" data 500 501 502
    run -0 ptrace prefetch -o list
    contains "$output" "Level faults"
    contains "$(<list)" "read() were not watched"
    [[ $(ranges data) =~ ^([0-9]+)\+([0-9]+)$ ]]
    ((BASH_REMATCH[1] <= 500 && BASH_REMATCH[1] + BASH_REMATCH[2] > 502 && BASH_REMATCH[2] <= 32))
}

@test "what read() and its kin load is listed, for a user too; what the run wrote is not" {
    make_file data 4
    local script='import os
fd = os.open("data", os.O_RDONLY)
os.pread(fd, 10, 900 * 4096)
os.lseek(fd, 100 * 4096 + 5, 0); os.read(fd, 4096)
os.preadv(fd, [bytearray(4096), bytearray(8192)], 200 * 4096)
os.sendfile(os.open("/dev/null", os.O_WRONLY), fd, 300 * 4096, 4096)
os.pread(fd, 1 << 20, 1023 * 4096); os.pread(fd, 10, 900 * 4096)
with open("made", "w+") as made: made.write("x"); made.seek(0); made.read()'
    for runner in as_user env; do
        $runner ptrace run --level touches --cold -o $runner.data -- /usr/bin/python3 -I -c "$script"
        ptrace prefetch -i $runner.data -o list
        equal "$(ranges data)" "900+1 100+2 200+3 300+1 1023+1"
        grep -q '\.pyc"$' list
        lacks "$(<list)" /made
        lacks "$(<list)" "not watched"
        rm made
    done
}

@test "--until leaves out what came after a mark" {
    make_file early 1
    make_file late 1
    ptrace run --level touches --cold -- sh -c 'cksum early; ptrace mark ready; cksum late'
    ptrace prefetch --until ready -o list
    equal "$(ranges early) and $(ranges late)" "0+256 and "
}

@test "one run of 64 MiB is loaded in full, with or without a command" {
    make_file data 64
    line data 0 $((64 << 20)) >list
    evict data
    equal "$(resident data)" 0
    ptrace prefetch list
    equal "$(resident data)" 16384
    evict data
    # The loader in the background is no child of the command.
    equal "$(ptrace prefetch list -- cat /proc/thread-self/children)" ""
    for _ in {1..500}; do
        (($(resident data) == 16384)) && return
        sleep 0.02
    done
    false
}

@test "a file that has changed or gone is skipped with a message, and the rest is loaded" {
    for name in kept touched grown gone fifo; do
        make_file $name 1
        line $name 0 8192
        line $name 65536 8192
    done >list
    touch -d '1 hour ago' touched
    echo more >>grown
    rm gone fifo && mkfifo fifo
    evict kept touched grown
    run -0 ptrace prefetch list
    equal "$(grep -c skipped <<<"$output")" 4
    contains "$output" "touched: it has changed"
    equal "$(resident kept) $(resident touched) $(resident grown)" "4 0 0"
}

@test "more files than may be open at once are all loaded" {
    head -c $((600 * 4096)) /dev/zero | split -b 4096 -a 3 -d - part
    stat -c "0 4096 %s %.9Y:\"$PWD/%n\"" part* | sed -E 's/\.([0-9]+):/\1 /' >list
    run -0 prlimit --nofile=300 ptrace prefetch list
    equal "$output" "ptrace: loaded 2.34 MiB"
}

@test "the command gets its input, arguments and descriptors as they were, and gives its status" {
    make_file data 1
    line data 0 4096 >list
    run -3 ptrace prefetch list -- sh -c 'cat; echo "$@"; exit 3' sh -o -- x <<<hello
    equal "$output" $'hello\n-o -- x'
    equal "$(ptrace prefetch list -- ls /proc/self/fd)" "$(ls /proc/self/fd)"
    run -127 ptrace prefetch list -- ./absent
    run -126 ptrace prefetch list -- ./data
}

@test "any file name survives the list, and so does an editor's way of saving" {
    local name=$'a "b"\\ \e[2J\xff é '
    make_file "$name" 1
    record_touches "$name" 7
    ptrace prefetch -o plain
    lacks "$(<plain)" $'\e'
    { printf '\xef\xbb\xbf' && sed 's/$/\r\n/' plain; } >list
    evict "$name"
    ptrace prefetch list
    equal "$(resident "$name")" 1
}

@test "mistakes are explained, and cost no file" {
    ptrace run -- true
    cp ptrace.data kept
    run ! ptrace prefetch -o ptrace.data
    cmp ptrace.data kept
    run -1 ptrace prefetch ptrace.data
    printf '# comment\n0 4096 100 0 "/too/short"\n' >list
    run -125 ptrace prefetch list -- touch ran
    contains "$output" "list, line 2"
    [[ ! -e ran ]]
    run -1 ptrace prefetch -i absent -o list
    contains "$(<list)" comment
    run -2 ptrace prefetch
    seq 10 | ptrace import --from pages - -o imported
    run -1 ptrace prefetch -i imported -o list
}

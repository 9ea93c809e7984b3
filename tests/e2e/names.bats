load common

PROGRAMS=$ROOT/tests/programs

# blamed FUNCTION: how many faults were blamed on it.
blamed() {
    records "select count(*) from t where caller = '$1' and event = 'in'"
}

# check_blame WHAT: the trace is of blame.c, built as WHAT says.
check_blame() {
    echo "built by: $1"
    equal "$(records "select
        sum(caller = 'through_memset' and function = 'memset' and space = 'anon'),
        sum(caller = 'through_malloc' and function != caller and space = 'heap') >= 100,
        sum(function = '__directly' and caller = function and space = 'bss'),
        sum(function = '__directly' and space = 'data') >= 100 from t")" '100|1|100|1'
}

# check_linkers COMPILER
check_linkers() {
    "$1" -O2 -fPIE -fomit-frame-pointer -c "$PROGRAMS/blame.c"
    for linker in bfd gold lld; do
        for kind in -pie -no-pie -static; do
            "$1" -fuse-ld=$linker $kind -o blame blame.o
            ptrace run -- ./blame
            check_blame "$1 $linker $kind"
        done
    done
}

split_debug_info() {
    objcopy --only-keep-debug blame blame.debug
    objcopy --strip-all --add-gnu-debuglink=blame.debug blame
}

# The name that the function gets once its symbol is gone.
stripped_name() {
    printf 'blame+0x%x' "0x$(nm "$1" | awk -v name="$2" '$3 == name { print $1 }')"
}

line_of() {
    grep -n "$1" "$PROGRAMS/blame.c" | cut -d: -f1
}

@test "a brief PIE program decodes the same twice, after it is gone" {
    cc -O2 -fPIE -pie -o blame "$PROGRAMS/blame.c"
    ptrace run -o first -- ./blame
    ptrace run -o second -- ./blame
    rm blame
    query="select function, space, offset, substr(pc, -3) from t
           where function = '__directly' and space in ('data', 'bss') order by 2, 3"
    first=$(records "$query" -i first)
    between "$(wc -l <<<"$first")" 200 310
    equal "$(records "$query" -i second)" "$first"
}

@test "gcc: every linker and kind of executable blames the same functions" {
    check_linkers gcc
}

@test "clang: every linker and kind of executable blames the same functions" {
    check_linkers clang
}

@test "segments that share a page of the file have their own spaces" {
    cc -O2 -fuse-ld=lld -o blame "$PROGRAMS/blame.c"
    ptrace run -- ./blame
    equal "$(records "select distinct space from t where region like '%/blame' order by 1" | xargs)" \
        "bss data rodata text"
}

@test "an ELF file that is mapped to be read is a file" {
    cp "$BUILD/ptrace" data
    ptrace run -- python3 -c 'import mmap; f = open("data"); mmap.mmap(f.fileno(), 0, mmap.MAP_PRIVATE, mmap.PROT_READ)[0]'
    equal "$(records "select distinct space from t where region like '%/data'")" file
}

@test "--stacks none blames the instruction" {
    cc -O2 -o blame "$PROGRAMS/blame.c"
    ptrace run --stacks none -- ./blame
    equal "$(records "select count(*) from t where function != caller")" 0
    between "$(blamed memset)" 100 110
}

@test "--stacks full reaches the entry point without frame pointers" {
    cc -O2 -fomit-frame-pointer -o blame "$PROGRAMS/blame.c"
    ptrace run --stacks full -- ./blame
    ptrace export --to folded --space anon -o stacks
    grep -x 'blame;_start;.*;main;outer;through_memset;memset 100' stacks
}

@test "variables are named, in the bss too" {
    cc -O2 -o blame "$PROGRAMS/blame.c"
    ptrace run -- ./blame
    equal "$(ptrace print --space bss | grep -cw zeroed_array)" 100
    between "$(ptrace print --space data | grep -cw filled_array)" 100 200
}

@test "without unwind tables no frame is invented" {
    cc -O2 -fno-omit-frame-pointer -fno-asynchronous-unwind-tables -o blame "$PROGRAMS/blame.c"
    ptrace run --stacks full --scavenger outer -- ./blame
    check_blame "no tables"
    equal "$(records "select count(*) from t" --flag SCAV --function __directly)" 0
}

@test "--scavenger marks the faults under a function, with either kind of stack" {
    cc -O2 -o blame "$PROGRAMS/blame.c"
    for stacks in caller full; do
        ptrace run --stacks $stacks --scavenger 'out?r' -- ./blame
        equal "$(records "select count(*) from t where space = 'bss'" --flag SCAV --function __directly)" 100
        equal "$(records "select count(*) from t" --flag SCAV --function '_dl_relocate_object')" 0
    done
}

@test "libraries loaded in turn at one address keep their own names" {
    cc -O2 -shared -fPIC -DTOUCH=touch_a -o a.so "$PROGRAMS/plugin.c"
    cc -O2 -shared -fPIC -DTOUCH=touch_b -o b.so "$PROGRAMS/plugin.c"
    ptrace run -- "$WORKLOADS/load_plugins" ./a.so touch_a ./b.so touch_b >addresses
    equal "$(uniq -c addresses | awk '{ print $1 }')" 2
    equal "$(records "select function, substr(region, -4), count(*) from t
                      where function like 'touch_%' and space = 'bss' group by 1, 2" | xargs)" \
        "touch_a|a.so|50 touch_b|b.so|50"
}

@test "split debug info gives full names, and without it faults group by function" {
    for build_id in sha1 none; do
        cc -O2 -g -Wl,--build-id=$build_id -o blame "$PROGRAMS/blame.c"
        split_debug_info
        ptrace run -- ./blame
        check_blame "build id $build_id"

        mv blame.debug elsewhere
        ptrace run -- ./blame
        between "$(blamed "$(stripped_name elsewhere through_memset)")" 100 105
        between "$(blamed "$(stripped_name elsewhere __directly)")" 200 330
    done
}

@test "the debug file of another build is not used" {
    for build_id in sha1 none; do
        cc -O2 -g -Wl,--build-id=$build_id -o blame "$PROGRAMS/blame.c"
        split_debug_info
        name=$(stripped_name blame.debug through_memset)
        cc -O1 -g -Wl,--build-id=$build_id -o blame.debug "$PROGRAMS/blame.c"
        ptrace run -- ./blame
        between "$(blamed "$name")" 100 105
    done
}

@test "MiniDebugInfo gives names" {
    cc -O2 -o blame "$PROGRAMS/blame.c"
    objcopy --only-keep-debug blame symbols
    xz symbols
    objcopy --strip-all --add-section .gnu_debugdata=symbols.xz blame
    ptrace run -- ./blame
    check_blame MiniDebugInfo
}

@test "a container's files are named as it sees them" {
    needs_root
    mkdir -p inside debug outside
    cc -O2 -g -shared -fPIC -DTOUCH=touch_outside -o outside/plugin.so "$PROGRAMS/plugin.c"
    cc -O2 -g -shared -fPIC -DTOUCH=touch_inside -o inside/plugin.so "$PROGRAMS/plugin.c"
    # The debug file, which only the container has, calls the function by a third name.
    id=$(readelf -n inside/plugin.so | awk '/Build ID/ { print $3 }')
    mkdir -p "debug/.build-id/${id:0:2}"
    objcopy --redefine-sym touch_inside=touch_debug --only-keep-debug inside/plugin.so \
        "debug/.build-id/${id:0:2}/${id:2}.debug"
    strip inside/plugin.so
    mkdir -p usr-lib/debug
    ptrace run -- unshare --mount --pid --fork sh -ec '
        mount --bind inside outside
        mount -t overlay -o lowerdir=usr-lib:/usr/lib overlay /usr/lib
        mount --bind debug /usr/lib/debug
        python3 -c "import ctypes, time; ctypes.CDLL(\"outside/plugin.so\").touch_inside(); time.sleep(0.4)"'
    equal "$(records "select distinct function from t where function like 'touch_%'")" touch_debug
}

@test "a perf map names JIT code, also when it is written afterwards" {
    for when in early late; do
        map=$(ptrace run -- "$WORKLOADS/tiny_jit" $when)
        rm "$map"
        equal "$(blamed 'generated code')" 50
    done
}

@test "a perf map is found in a container's /tmp, under its own pid" {
    needs_root
    cp "$WORKLOADS/tiny_jit" .
    run -0 --separate-stderr ptrace run -- unshare --mount --pid --fork sh -ec \
        'mount -t tmpfs tmpfs /tmp; exec ./tiny_jit early'
    equal "$output" /tmp/perf-1.map
    equal "$(blamed 'generated code')" 50
}

@test "another user's perf map is ignored" {
    needs_root
    map=$(ptrace run -- "$WORKLOADS/tiny_jit" early 12345)
    rm "$map"
    equal "$(blamed '[jit]')" 50
}

@test "a perf map that is a link is ignored" {
    for link in symlink hardlink; do
        map=$(ptrace run -- "$WORKLOADS/tiny_jit" early $link)
        contains "$(<"$map")" 'generated code'
        rm "$map" "$map.real"
        equal "$(blamed '[jit]')" 50
    done
}

@test "C++ is demangled, and blame passes its standard library" {
    for options in -O0 "-O2 -static"; do
        # shellcheck disable=SC2086
        g++ $options -o containers "$PROGRAMS/containers.cc"
        ptrace run -- ./containers
        between "$(blamed 'shop::Shelf<char>::stock')" 100 130
    done
}

@test "source lines come from gcc's and clang's debug info, and never from another build" {
    for compiler in gcc clang; do
        $compiler -O2 -g -D_FORTIFY_SOURCE=2 -o blame "$PROGRAMS/blame.c"
        ptrace run -- ./blame
        split_debug_info
        contains "$(ptrace print --format quickfix --function through_memset)" \
            "$PROGRAMS/blame.c:$(line_of 'line of the call'):"
        contains "$(ptrace print --format quickfix --function __directly --space bss)" \
            "$PROGRAMS/blame.c:$(line_of 'line of the store'):"
    done
    gcc -O0 -g -o blame "$PROGRAMS/blame.c"
    lacks "$(ptrace print --format quickfix --function through_memset 2>&1)" blame.c:
}

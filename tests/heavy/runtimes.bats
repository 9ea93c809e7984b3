load ../e2e/common

PROGRAMS=$ROOT/tests/programs

# faults CONDITION [FILTER...]
faults() {
    records "select count(*) from t where event = 'in' and $1" "${@:2}"
}

# mostly PART WHOLE: nine tenths or more, of at least 50.
mostly() {
    between "$2" 50 10000000
    between "$1" $(($2 * 9 / 10)) "$2"
}

@test "Rust is demangled, and blame passes its standard library" {
    for options in -Copt-level=0 "-O -Csymbol-mangling-version=v0"; do
        # shellcheck disable=SC2086
        rustc $options "$PROGRAMS/containers.rs"
        ptrace run -- ./containers
        between "$(faults "caller = 'containers::shop::stock'")" 100 115
    done
}

@test "Go has names, callers and a collector, stripped or not" {
    export GOCACHE=$PWD/cache
    for options in -ldflags=-s -buildmode=pie; do
        go build $options -o garbage "$PROGRAMS/garbage.go"
        ptrace run -- ./garbage
        between "$(faults "caller = 'main.grow' and function like 'runtime.%'")" 100 100000
        between "$(faults true --flag SCAV)" 10 100000
        equal "$(faults "caller = 'main.main' and function = caller" --flag SCAV)" 0
    done
}

@test "node's JIT code has names, and V8's collector is marked" {
    ptrace run -- node --perf-basic-prof "$PROGRAMS/garbage.js"
    rm "/tmp/perf-$(records "select min(pid) from t").map"
    between "$(faults "function like '%fill %garbage.js%'")" 100 1000000
    equal "$(faults "function like '%garbage.js%'" --flag SCAV)" 0
    equal "$(faults "function = 'node'")" 0
    between "$(faults true --flag SCAV)" 1000 1000000
}

@test "java's JIT code has names, and its collectors are marked" {
    javac -d . "$PROGRAMS/Garbage.java"
    for collector in G1 Serial Parallel; do
        ptrace run -- java -XX:+Use${collector}GC -Xmx512m -XX:+UnlockDiagnosticVMOptions \
            -XX:+DumpPerfMapAtExit Garbage
        rm "/tmp/perf-$(records "select min(pid) from t").map"
        between "$(faults "function like '%Garbage.%'")" 10 1000000
        equal "$(faults "function like '%Garbage.%'" --flag SCAV)" 0
        between "$(faults true --flag SCAV)" 20 1000000
    done
}

# The child of these programs does little but collect.
check_child_collects() {
    local child="pid = (select max(pid) from t)"
    mostly "$(faults "$child and flags like '%SCAV%'")" "$(faults "$child")"
}

@test "CPython's collector is marked, though it is stripped" {
    ptrace run -- /usr/bin/python3 "$PROGRAMS/garbage.py"
    check_child_collects
}

@test "Boehm's collector is marked, and blame passes its allocator" {
    for library in -lgc "-static -lgc"; do
        # shellcheck disable=SC2086
        cc -O2 -o garbage "$PROGRAMS/garbage.c" $library
        GC_MARKERS=1 ptrace run -- ./garbage
        check_child_collects
        between "$(faults "caller = 'grow' and flags not like '%SCAV%'")" 4000 100000
    done
}

@test "blame passes jemalloc" {
    cc -O2 -o blame "$PROGRAMS/blame.c"
    ptrace run -- env LD_PRELOAD=libjemalloc.so.2 ./blame
    between "$(faults "caller = 'through_malloc' and function like 'libjemalloc%'")" 1 1000
}

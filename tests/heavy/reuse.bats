#!/usr/bin/env bats
# Real programs, with their anonymous pages taken away again and again.
load ../e2e/common
load ../e2e/levels

same_with_reuse() {
    needs_anonymous_reuse
    same_as_untraced "${ANONYMOUS[*]} --window ${WINDOW:-1024}" "$@"
    between "$(records "select count(*) from t where space in ('anon', 'heap')" --flag REF)" \
        "${LEAST:-100}" 100000000
}

@test "with 1 GiB resident, loops over 1, 10 and 200 MiB have those working sets" {
    prepare references
    needs_anonymous_reuse
    check_working_sets 1024 1 10 200
}

@test "sqlite3 gives the same output" {
    same_with_reuse sqlite3 :memory: "create table t(k, v);
        with recursive n(i) as (select 1 union all select i + 1 from n where i < 50000)
        insert into t select i * 7919 % 10007, printf('%0100d', i) from n" \
        "create index k on t(k)" "select sum(k), max(v) from t where k < 500"
}

@test "python3 gives the same output, with threads and a fork" {
    same_with_reuse /usr/bin/python3 -c 'import concurrent.futures as f, os, zlib
words = [str(i) * 5 for i in range(100000)]
digest = lambda step: zlib.crc32("".join(words[::step]).encode())
with f.ThreadPoolExecutor(3) as pool: print(list(pool.map(digest, range(1, 7))), flush=True)
if os.fork(): os.wait()
print(digest(7))'
}

# Newer versions of node set up io_uring, which ends the pager's work.
@test "node gives the same output" {
    UV_USE_IO_URING=0 LEAST=0 same_with_reuse node -e 'const kept = [];
        for (let i = 0; i < 2e5; i++) kept.push({i, text: "x" + i});
        console.log(kept.reduce((sum, item) => (sum * 31 + item.i + item.text.length) % 1e9, 0))'
}

@test "java gives the same output" {
    echo 'class Sum { public static void main(String[] arguments) {
        var map = new java.util.HashMap<Integer, long[]>();
        for (int i = 0; i < 300000; i++) map.put(i % 50000, new long[] {i, i * 3L});
        System.out.println(map.values().parallelStream().mapToLong(v -> v[0] ^ v[1]).sum()); } }' >Sum.java
    javac Sum.java
    same_with_reuse java -Xmx64m Sum
}

@test "gcc gives the same output" {
    same_with_reuse gcc -O1 -D_GNU_SOURCE -S -o - "$ROOT/tests/workloads/reuse.c"
}

@test "xz -T2 gives the same output" {
    seq 100000 >numbers
    WINDOW=256 same_with_reuse sh -c 'xz -T2 -1 --block-size=100000 <numbers | cksum'
}

@test "a Go program gives the same output" {
    echo 'package main
    import "fmt"
    func main() {
        sums := make(chan int)
        for g := 0; g < 4; g++ { go func() {
            kept, sum := make([][]int, 20000), 0
            for i := 0; i < 100000; i++ { kept[i%len(kept)] = []int{i, 1, 2, 3, 4, 5, 6, 7} }
            for _, list := range kept { sum += list[0] }
            sums <- sum }() }
        fmt.Println(<-sums, <-sums, <-sums, <-sums)
    }' >sum.go
    GOCACHE=$PWD/cache go build sum.go
    same_with_reuse ./sum
}

@test "the torture workload finishes right at every level, and survives kills" {
    needs user-pager
    "$ROOT/scripts/torture" 10
}

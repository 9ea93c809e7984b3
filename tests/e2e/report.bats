load common

# report KIND QUERY [OPTION...]
report() {
    sql "$2" ptrace report "$1" "${@:3}"
}

@test "the summary, regions and functions agree with the listing of a real program" {
    ptrace run -- python3 -c 'import json, sqlite3'
    references="from t where event = 'in' and flags not like '%ASYN%'"
    equal "$(report summary 'select page_ins from t')" "$(records "select count(*) $references")"
    equal "$(report regions 'select region, space, page_ins from t order by 1, 2')" \
        "$(records "select region, space, count(*) $references group by 1, 2")"
    equal "$(report functions "select function, page_ins from t where function != '[unknown]' order by 1")" \
        "$(records "select caller, count(*) $references and caller != '' group by 1")"
    equal "$(report causes 'select sum(page_ins) from t')" "$(report processes 'select sum(page_ins) from t')"
    equal "$(ptrace report --format json | jq -c keys)" '["functions","notes","regions","summary","trace"]'
    run -0 ptrace report
    between "${#lines[@]}" 15 30
    contains "$output" '--level touches'
}

@test "the summary shows the gap to getrusage that MAP_POPULATE leaves" {
    ptrace run -- "$WORKLOADS/known_faults" populate
    between "$(report summary 'select getrusage_gap from t')" 4096 4200
    contains "$(ptrace report)" MAP_POPULATE
    ptrace run -- "$WORKLOADS/known_faults" fresh
    lacks "$(ptrace report summary)" MAP_POPULATE
}

@test "memory that malloc gives back is blamed on the caller, with the call and a tunable that works" {
    needs_root
    for call in munmap brk madvise; do
        ptrace run -- "$WORKLOADS/refill" $call 10
        equal "$(report functions 'select function from t' -n 1)" fill_buffers
        contains "$(report functions 'select function from t' -n 1 --blame instruction)" memset
        between "$(report causes "select page_ins from t
            where cause = 'given back by $call' and caller = 'fill_buffers'")" 17000 18100
        tunables=$(ptrace report causes | grep -oE 'GLIBC_TUNABLES=[^ ]+')
        ptrace run -- env "$tunables" "$WORKLOADS/refill" $call 10
        between "$(report summary 'select page_ins from t' --function fill_buffers)" 1900 2100
    done
}

@test "memory that realloc cuts off is given back by mremap" {
    needs_root
    ptrace run -- "$WORKLOADS/refill" mremap 10
    between "$(report causes "select page_ins from t where cause = 'given back by mremap'
        and caller = 'fill_resized_buffer' and remedy like '%realloc%'")" 17000 18100
}

@test "malloc's tunables are not offered for memory that the program maps itself" {
    ptrace run -- python3 -c 'import mmap
for _ in range(10):
    with mmap.mmap(-1, 4096 * 400, mmap.MAP_PRIVATE) as memory:
        memory[::4096] = bytes(400)'
    run -0 ptrace report causes --space anon
    contains "$output" "Map the memory once"
    lacks "$output" GLIBC_TUNABLES
}

@test "a limit on rows keeps the busiest processes with their ancestors, and bounds the callers" {
    ptrace run -- sh -c "/bin/true; sh -c \"'$WORKLOADS/storm' 3000; true\"; /bin/true" >/dev/null
    equal "$(report processes 'select depth, name from t' -n 1)" $'0|sh\n1|sh\n2|storm'
    contains "$(ptrace report processes -n 1)" '(2 more'
    equal "$(report causes 'select max(n) from (select count(*) n from t group by cause)' -n 2)" 2
}

@test "without privilege, memory that was given back still gets its cause and tunable" {
    cp "$WORKLOADS/refill" .
    as_user ptrace run -- ./refill munmap 10
    between "$(report causes "select sum(page_ins) from t where cause like 'given back%'
        and caller = 'fill_buffers' and remedy like '%trim_threshold%'")" 17000 18100
    equal "$(report summary 'select residency from t')" unknown
}

@test "causes tell first touches from copies, and processes keeps the child apart" {
    ptrace run -- sh -c "'$WORKLOADS/known_faults' fork; true"
    equal "$(report causes 'select cause, caller, page_ins from t order by 1' --space bss --function 'write_in_*')" \
        $'copy-on-write|write_in_child|100\nfirst touch|write_in_parent|100'
    equal "$(report processes 'select depth, name, page_ins from t' --space bss --function 'write_in_*')" \
        $'0|sh|0\n1|known_faults|100\n2|known_faults|100'
    equal "$(report processes 'select count(*) from t a join t b on a.parent_pid = b.pid')" 2
    between "$(report causes 'select time_ns / page_ins from t' --space bss --function write_in_child)" 100 50000
}

@test "pages that are evicted and read again show in causes, thrashing, refaults and files" {
    head -c $((200 * 4096)) /dev/urandom >data
    sync data
    ptrace run -- "$WORKLOADS/known_faults" evict data
    equal "$(report causes 'select cause, page_ins, waited_ns > 0 from t order by 1' --region data)" \
        $'file read|100|1\nrefault after eviction|100|1'
    equal "$(report thrashing 'select sum(count) from t' --region data)" 100
    equal "$(report thrashing 'select count(*), min(caller) from t' --region data --show)" '100|read_twice'
    equal "$(report refaults 'select min_distance, count from t' --region data --event in)" '64|100'
    equal "$(report files 'select touched_pages, mapped_pages, read_pages, unused_pages from t' --region data)" \
        '100|100|200|'
}

@test "locality tells a scan from a stride" {
    { seq 100 && seq 9000 -3 8700; } | ptrace import --from pages - -o ptrace.data
    equal "$(report locality 'select min_page_distance, max_page_distance, count from t
        where record_distance = 1')" $'4096||1\n1|1|99\n-3|-2|100'
    contains "$(ptrace report locality)" '+1 |    O'
}

@test "a working set is refused on a trace without re-use, with the command that records one" {
    ptrace run -- /bin/echo 'a b'
    run -1 --separate-stderr ptrace report working-set
    equal "$output" ''
    contains "${stderr:?}" "ptrace run --level references -- /bin/echo 'a b'"
}

@test "an incomplete trace says so on stderr when the output is CSV" {
    ptrace run --ring 50 -- "$WORKLOADS/known_faults" fresh
    run -0 --separate-stderr ptrace report regions --format csv
    contains "$stderr" overwritten
    lacks "$output" overwritten
    contains "$(ptrace print)" incomplete
}

@test "a scan and a walk in index order both make a database resident, and only the walk re-uses it" {
    needs references
    sqlite3 db 'create table t(key, value); create index by_key on t(key);
        insert into t select value * value * 2654435761 % 1000003, zeroblob(1000) from generate_series(1, 8000)'
    pages() {
        ptrace run --level references -- sqlite3 db "pragma mmap_size = 1000000000;
            select sum(length(hex(value))) from t $1" >/dev/null
        report working-set 'select max(resident_pages), sum(reused_pages) from t' --region db --interval 10ms
    }
    IFS='|' read -r resident reused < <(pages 'not indexed')
    between "$resident" 2000 2100
    between "$reused" 0 300
    IFS='|' read -r resident reused < <(pages 'indexed by by_key where key >= 0')
    between "$resident" 2000 2100
    between "$reused" 1500 9000
    has_swap || contains "$(ptrace report working-set)" 'Left out'
    equal "$(report working-set 'select region from t' --by region -n 1)" "$PWD/db"
}

@test "files counts the pages that readahead brought and nobody touched" {
    needs touches
    head -c $((1000 * 4096)) /dev/urandom >data
    sync data
    ptrace run --level touches --evict data -- python3 -c 'import mmap, os, time
data = mmap.mmap(os.open("data", os.O_RDONLY), 0, prot=mmap.PROT_READ)
data[500], data[5000]
time.sleep(0.3)'
    equal "$(report files 'select touched_pages, mapped_pages, read_pages - unused_pages from t' --region data)" '2|1000|2'
    between "$(report files 'select unused_pages from t' --region data)" 4 998
}

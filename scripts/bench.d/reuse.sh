# shellcheck shell=bash
# The cost and the accuracy of watching re-use. The pager needs root.

# job ROWS: 200,000 rows make a heap of 30 MB.
job() {
    echo "create table t(id integer primary key, k integer, v text);
          with recursive n(i) as (select 1 union all select i + 1 from n where i < $1)
          insert into t select i, i * 2654435761 % 1000003, printf('%0120d', i) from n;
          create index k on t(k);
          select count(*), sum(length(v)) from t where k between 1000 and 100000;
          select sum(k), max(length(v)) from t;"
}

# misses TRACE MEMORY [FILTER...]
misses() {
    ptrace sim lru -i "$1" --memory "$2" "${@:3}" --format json 2>/dev/null |
        jq '[.. | .misses? // empty] | first'
}

# accuracy WHAT OURS TRUTH TOLERANCE: as the larger count over the smaller.
accuracy() {
    row "$1" "$(($2 > $3 ? $2 : $3))" "$(($2 > $3 ? $3 : $2))" "" "$4"
}

# With next to no cache of its own, SQLite reads each page that it uses, so strace logs the truth.
job 200000 | sqlite3 file.db >/dev/null
query='select sum(length(v)) from t where k between 0 and 300000'
strace -o reads -s 0 -P "$PWD/file.db" -e trace=pread64 \
    sqlite3 -readonly file.db 'pragma cache_size = 8' "$query" >/dev/null
awk -F '[,)]' '$3 == 4096 { print $4 / 4096 }' reads >truth.pages
ptrace import --from pages truth.pages -o truth.data 2>/dev/null
ptrace run -o mapped.data --level references -- \
    sqlite3 -readonly file.db 'pragma mmap_size = 1000000000' "$query" &>/dev/null
for memory in 1024 4096; do
    accuracy "LRU misses, mapped SQLite file, $memory pages" \
        "$(misses mapped.data $memory --region '*/file.db')" "$(misses truth.data $memory)" 1.03
done

((EUID == 0)) || exit 0
pager='ptrace run --level references --user-pager --window 4M'
job 200000 >large.sql
job 1000 >small.sql
read -r native paged sampled < <(RUNS=3 medians "sqlite3 :memory: '.read large.sql'" \
    "$pager -- sqlite3 :memory: '.read large.sql'" \
    "$pager --sample 1/16 -- sqlite3 :memory: '.read large.sql'")
row "In-memory SQLite, --user-pager, 4 MiB window" "$paged" "$native" s 3
row "The same with --sample 1/16" "$sampled" "$native" s 1.25
read -r native lackey < <(RUNS=1 medians "sqlite3 :memory: '.read small.sql'" \
    "valgrind --tool=lackey --trace-mem=yes --log-file=/dev/null sqlite3 :memory: '.read small.sql'")
row "Valgrind's lackey on 1/200 of that job" "$lackey" "$native" s -

pages=100000
"$WORKLOADS/page_string" zipf 400000 | awk "{ print \$1 % $pages }" >truth.pages
ptrace import --from pages truth.pages -o truth.data 2>/dev/null
# replay MEMORY TOLERANCE [OPTION...]
replay() {
    $pager "${@:3}" -- "$WORKLOADS/reuse" replay $pages <truth.pages 2>/dev/null
    accuracy "LRU misses, heap, $1 pages ${*:3}" \
        "$(misses ptrace.data "$1" --function replay --space anon)" "$(misses truth.data "$1")" "$2"
}
replay 4096 1.03
for seed in 1 2 3 4 5; do
    replay 16384 1.1 --sample 1/16 --sample-seed $seed
done

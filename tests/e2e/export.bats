load common

@test "folded stacks count samples, or the events asked for, and never readahead" {
    ptrace import --from csv "$DATA/calls.csv"
    equal "$(ptrace export --to folded)" "main;a:b 1"
    equal "$(ptrace export --to folded --event in)" "load;memset 2"
    equal "$(ptrace export --to folded --event enter | paste -sd ,)" "main 1,load 1"
}

@test "a very deep stack keeps its two ends" {
    needs faults
    ptrace run --calls -- "$WORKLOADS/calls" deep 50000
    ptrace export --to folded --event enter >stacks
    equal "$(awk -F ';' '{ print NF }' stacks | sort -n | tail -1)" 513
    equal "$(awk '{ sum += $NF } END { print sum }' stacks)" "$(records 'select count(*) from t' --event enter)"
    run -1 grep -v '^calls;main' stacks
}

@test "an exported recording gives the misses of the recording" {
    ptrace run -- sh -c 'ls | sort' >/dev/null
    local format query='select "references", misses from t'
    for format in pages oracle; do
        ptrace export --to $format | ptrace import --from $format -o back.data
        equal "$(sql "$query" ptrace sim lru --memory 64 -i back.data)" \
            "$(sql "$query" ptrace sim lru --memory 64)"
    done
}

@test "a Chrome trace is JSON whatever the names hold" {
    printf 'page,region\n1,"a ""b""\\\n\xff"\n' | ptrace import --from csv
    equal "$(ptrace export --to chrome | jq -c '.traceEvents[].name')" '"a \"b\"\\\n\\xff"'
}

@test "the page stays under 5 MB when the names alone are larger" {
    head -c 4500000 /dev/urandom | base64 -w 200 | tr + _ |
        awk 'BEGIN { print "page,function" } { print NR "," $0 }' | ptrace import --from csv
    ptrace html
    between "$(stat -c %s ptrace.html)" 1000000 5000000
}

@test "the page needs no other file, and holds no name as markup" {
    printf 'page,region,function\n1,</script><b>,<!--<script>\n' | ptrace import --from csv
    ptrace html
    equal "$(grep -o '</script>' ptrace.html | wc -l)" 3
    run -1 grep -E '<!--| (src|href)="' ptrace.html
    sed -n '/id="reports"/,/^}<\/script>/p' ptrace.html | sed '1s/^[^{]*//; $s/<.*//' >reports.json
    equal "$(jq -r '.regions.regions[0].region' reports.json)" '</script><b>'
}

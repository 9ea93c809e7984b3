load common

# string FORMAT TEXT [OPTION...]: imports the text, and prints its pages on one line.
string() {
    printf '%b' "$2" | ptrace import --from "$1" "${@:3}" 2>/dev/null &&
        ptrace export --to pages | paste -sd ' '
}

# refused FORMAT TEXT MESSAGE [OPTION...]
refused() {
    printf '%b' "$2" >input
    run -1 ptrace import --from "$1" input -o refused.data "${@:4}"
    contains "$output" "$3"
    equal "$(find . -name 'refused.data*')" ""
}

@test "pages come back as they went in, from a file or a pipe, plain or zstd" {
    zstd -qdc "$DATA/xz.pages.zst" >plain
    ptrace import --from pages plain -o a.data
    ptrace import --from pages "$DATA/xz.pages.zst" -o b.data
    ptrace import --from pages - -o c.data <"$DATA/xz.pages.zst"
    sed 's/$/\r/' plain | ptrace import --from pages -o d.data
    for trace in a b c d; do
        ptrace export --to pages -i $trace.data | cmp - plain
    done
}

@test "page numbers of every length are read exactly" {
    local digits=18446744073709551615 length
    for ((length = 1; length <= 20; length++)); do
        echo "${digits:0:length}"
    done >numbers
    ptrace import --from pages numbers
    ptrace export --to pages | cmp - numbers
}

@test "lists read the same however they were saved" {
    local text
    for text in '10\n255\n10' '10\r\n255\r\n10\r\n' '10\r255\r10\r' '\xef\xbb\xbf10\n255\n10\n' \
        '\n10\n\n 255\t\n10\n\n' 'Run 3\n"page"\n"10"\n255,\n010\n' '# made today\n0xa\n0XFF\n0xA\n'; do
        equal "$(string pages "$text")" "10 255 10"
    done
    equal "$(string pages 'A\nff\n10\n' --radix 16)" "10 255 16"
}

@test "a bad line is named, wherever it is" {
    refused pages '1\n\n2x\n' "line 3: '2x'"
    refused pages '1\n-2\n' "line 2: '-2'"
    refused pages '1\n2 3\n' "line 2: '2 3'"
    refused pages '1\n1.5\n' "line 2: '1.5'"
    refused pages '1\npage\n2\n' "line 2: 'page'"
    refused pages 'O1\n2\n' "line 1: 'O1'"
    refused pages '1\n18446744073709551616\n' "line 2"
    refused pages '1\n2\x003\n' "line 2: this is not text"
    refused pages '10\n1A\n' "line 2: '1A' is not decimal; if the file is hexadecimal, give --radix 16"
    refused pages "$(seq 300000)\nx\n" "line 300001"
    refused pages '' "holds no records"
    refused pages '\xff\xfe1\0\n\0' "UTF-16"
    run -1 ptrace import --from pages /dev/zero
    contains "$output" "line 1"
}

@test "a failed import leaves the earlier trace and its backup alone" {
    string pages 1
    string pages 2
    cksum ptrace.data* >before
    head -c 100000 "$DATA/xz.pages.zst" >cut.zst
    run -1 ptrace import --from pages cut.zst
    contains "$output" "cut short"
    run -1 ptrace import --from pages missing
    contains "$output" "cannot open missing"
    cksum ptrace.data* | cmp - before
}

@test "wrong usage has its own status" {
    run -2 ptrace import file
    contains "$output" "--from addresses|csv|"
    run -2 ptrace import --from pages --page-size 1000 file
    run -2 ptrace import --from pages one two
    run -2 ptrace export
}

@test "addresses are hexadecimal or decimal by the evidence, and never by a guess" {
    equal "$(string addresses 'address\n0x1FFF\n0x2000\n')" "1 2"
    equal "$(string addresses '1000\n0000A123\n')" "1 10"
    equal "$(string addresses "$(seq 4096 4096 819200)")" "$(seq -s ' ' 200)"
    refused addresses '4096\n8192\n' "line 1: '4096' could be decimal or hexadecimal"
    refused addresses "$(seq 4096 4096 819200)\n12a4" "--radix"
    equal "$(string addresses '4096\n8192\n' --radix 10)" "1 2"
    equal "$(string addresses '4096\n8192\n' --radix 16)" "4 8"
    equal "$(string addresses '0x8000\n' --page-size 16K)" 2
    equal "$(records 'select address from t')" 0x8000
}

@test "lackey's accesses keep their kind, and one across a boundary is in both pages" {
    ptrace import --from lackey "$DATA/xz.lackey"
    equal "$(records "select count(*) from t where flags like '%EXEC%'")" \
        "$(grep -c '^I ' "$DATA/xz.lackey")"
    equal "$(records "select count(*) from t where flags like '%WRITE%'")" \
        "$(grep -c '^ [SM] ' "$DATA/xz.lackey")"
    equal "$(string lackey '==1== hello\nI  00001ffc,4\r\n L 00001FFC,8\n\n M 00005000,1')" "1 1 2 5"
    refused lackey ' L 1000,8\nhello\n' "line 2: 'hello'"
    refused lackey ' L 1000,8\n L 10' "line 2"
}

@test "oracle records name each page's next use, and come back" {
    string pages '7\n8\n7\n9\n7\n8\n'
    ptrace export --to oracle -o string.bin
    equal "$(python3 -c 'import struct, sys
print(*(f"{r[1]}>{r[3]}" for r in struct.iter_unpack("<IQIq", sys.stdin.buffer.read())))' <string.bin)" \
        "7>3 8>6 7>5 9>-1 7>-1 8>-1"
    ptrace import --from pages "$DATA/sqlite.pages.zst"
    ptrace export --to oracle | zstd -q | ptrace import --from oracle -o back.data
    cmp <(ptrace export --to pages -i back.data) <(zstd -qdc "$DATA/sqlite.pages.zst")
    head -c 60 string.bin >cut.bin
    run -1 ptrace import --from oracle cut.bin
    contains "$output" "record 3"
    refused oracle "$(seq 1000)" "record 1: this is not oracleGeneral data"
}

@test "other people's CSV needs only an address or a page column" {
    equal "$(string csv 'op,Address,size\nR,0x1000,4\nW,0X2FFF,4\n')" "1 2"
    equal "$(string csv 'My run\n\n"note";"Page Number"\r\n"a;\n""b""";7\r\n;\r\nc; 8 ')" "7 8"
    equal "$(string csv 'addr\tevent\n7f001a\tread\n')" 2032
    equal "$(string csv 'time_ns,page\n900,2\n900,3\n500,1\n')" "1 3 2"
    equal "$(records 'select max(time_ns) from t')" 400
    equal "$(string csv 'lba,x\n5.0,1\n' --page-column lba)" 5
    equal "$(string csv '1,0x5000\n2,0x6000\n' --address-column 2)" "5 6"
    equal "$(string csv 'pid,page\n1,5\n2,5\n1,5\n')" "0 1 0"
}

@test "CSV that could be misread is refused" {
    refused csv 'a,b\n1,2\n' "line 1: no column is called address or page"
    refused csv 'addr,vaddr\n0x1,0x2\n' "line 1: several columns"
    refused csv 'address\n4096\n' "line 2: '4096' could be decimal or hexadecimal"
    refused csv 'address\n0x10\n1.4E+14\n' "line 3: '1.4E+14'"
    refused csv 'page\n1\n1,024\n' "line 3: the row has 2 fields"
    refused csv 'page,x\n1,a\n,b\n' "line 3: the page is missing"
    refused csv 'page,x\n1,"a\n2,b\n' "line 2: a quotation mark is never closed"
    refused csv 'time_ns,page\n1,1\n,2\n' "line 3: '' is not a valid time_ns"
    refused csv 'time_ns,page\n1,1\n3,1\n2,1\n' "line 4: the rows are neither"
}

@test "our own listing comes back with its regions and names" {
    ptrace run -- sh -c 'ls | sort' >/dev/null
    ptrace print --format csv >listing.csv
    ptrace import --from csv listing.csv -o back.data
    local query='select serial, time_ns, duration_ns, pid, tid, event, address, region, space,
        offset, flags, pc, function, caller, inferred, section, variable from t'
    diff <(records "$query") <(records "$query" -i back.data)
    between "$(records 'select count(distinct region) from t' -i back.data)" 5 100
    ptrace print --format csv --oldest-first | ptrace import --from csv -o forward.data
    diff <(records "$query") <(records "$query" -i forward.data)
}

@test "perf script gives tasks, times, regions and callers" {
    ptrace import --from perf-script "$DATA/faults.perf-script"
    diff - <(records 'select time_ns, pid, tid, address, region, function, caller,
        flags like "%MAJ%", flags like "%KERN%" from t order by serial') <<'END'
0|70|70|0x558be0529424|/opt/my app (old)/prog|elf_load|elf_load|0|1
159000|70|71|0x55b7eb9cf008|[anon]|memset|fill(std::vector<int> const&, int)|1|0
1000000|72|72|0x404030|[heap]|main|main|0|0
END
}

@test "perf script is read with any choice of fields that has the address" {
    equal "$(string perf-script '     7f78c997e110\n           404030\n')" "34217957758 1028"
    equal "$(string perf-script ' 1.5: 7f78c997e110 ffffffff8187cfb8\r\n')" 34217957758
    string perf-script '              dd  7768          1           404030\n'
    equal "$(records 'select tid, address from t')" "7768|0x404030"
    refused perf-script 'ls 7 1.5: 1 page-faults: 7fcb8e0b3109 malloc+0xda9 (/lib/libc.so.6)\n' \
        "line 1: the sample has no data address"
    refused perf-script 'ls 7 1.5: 1 page-faults: \n\t1ab70 _start+0x0 (/lib/ld.so)\n' "line 1"
    refused perf-script 'ls 7 1.5: 250 cycles: 0 7fcb8e0b3109 malloc (/lib/libc.so.6)\n' \
        "line 1: 'cycles' gives no data addresses"
}

@test "a failed export leaves the earlier file alone" {
    string pages 1
    echo precious >out
    run -1 ptrace export --to pages --since no-such-mark -o out
    equal "$(<out)" precious
    for format in pages oracle folded pprof chrome; do
        run -1 ptrace export --to $format -o /dev/full
        contains "$output" "No space left"
    done
    run -1 ptrace export --to pages -o ptrace.data
    equal "$(ptrace export --to pages)" 1
}

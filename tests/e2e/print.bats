load common

# import_pages COUNT: ptrace.data becomes references to the pages 1 to COUNT.
import_pages() {
    seq "$1" | ptrace import --from pages - -o ptrace.data
}

# on_terminal COLUMNS COMMAND
on_terminal() {
    script -qec "stty cols $1; $2" /dev/null | tr -d '\r'
}

@test "print lists the newest first, across blocks, and -n keeps the newest in either order" {
    import_pages 70000
    ptrace print --format csv | cut -d, -f1 | tail -n +2 | cmp - <(seq 69999 -1 0)
    ptrace print --format csv --oldest-first | cut -d, -f1 | tail -n +2 | cmp - <(seq 0 69999)
    equal "$(records 'select group_concat(serial) from t' -n 3)" 69999,69998,69997
    equal "$(records 'select group_concat(serial) from t' -n 2 --oldest-first)" 69998,69999
    equal "$(ptrace print -n 70001 | grep -c 0x)" 70000
    equal "$(ptrace print --format json | jq -c '[(.records | length), .records[0].address]')" \
        '[70000,"0x11170000"]'
}

@test "a listing of nothing is still a whole document" {
    import_pages 5
    equal "$(ptrace print --region none --format json | jq -c .records)" '[]'
    equal "$(ptrace print --region none --format csv | cut -d, -f1-14)" \
        serial,time_ns,duration_ns,pid,tid,event,address,region,space,offset,flags,pc,function,caller
    contains "$(ptrace print --region none)" 'Filtered by --region none'
}

@test "a closed pipe is quiet, and a full disk is not" {
    import_pages 70000
    run -0 bash -o pipefail -c 'ptrace print | head -1'
    equal "${#lines[@]}" 1
    run -1 bash -c 'ptrace print >/dev/full'
    contains "$output" 'No space left'
    run -1 ptrace print -o /dev/full
    contains "$output" 'No space left'
}

@test "-o loses neither the trace nor an earlier file" {
    import_pages 70000
    ln ptrace.data other-name
    run -1 ptrace print -o other-name
    contains "$output" 'is the input'
    echo earlier >listing
    run -1 bash -c 'ulimit -f 100; ptrace print -o listing'
    run -1 bash -c 'ulimit -f 100; ptrace print -o listing --append'
    run -1 ptrace print -o listing --since no-such-mark
    equal "$(cat listing)" earlier
    equal "$(find . -name '.ptrace-*')" ''
    ptrace print -o listing
    ptrace print | cmp - listing
}

@test "-o follows one's own symbolic link, and not another user's" {
    needs_root
    import_pages 5
    echo earlier >target
    ln -s target link
    chown -h nobody link
    run -1 ptrace print -o link
    equal "$(cat target)" earlier
    chown -h root link
    ptrace print -o link
    contains "$(cat target)" 0x5000
}

@test "--append writes a form feed and then the listing" {
    import_pages 5
    ptrace print -o listing
    ptrace print -o listing --append
    cmp listing <(ptrace print && printf '\f\n' && ptrace print)
    run -2 ptrace print --append
}

@test "--editor opens the listing, and leaves no file behind" {
    import_pages 5
    mkdir "a \$(folder)"
    TMPDIR="$PWD/a \$(folder)" VISUAL='grep -c 0x' EDITOR=false run -0 ptrace print --editor
    equal "$output" 5
    rmdir "a \$(folder)"
    EDITOR=no-such-editor run -1 ptrace print --editor
    run -1 ptrace print --editor
    contains "$output" 'VISUAL or EDITOR'
}

@test "a terminal gets the pager, and lines that fit" {
    ptrace run -- python3 -c 1
    export PAGER='sed s/^/paged:/'
    contains "$(on_terminal 80 'ptrace print -n 1')" paged:Trace
    lacks "$(ptrace print -n 1)" paged:
    between "$(PAGER='' on_terminal 100 'ptrace print' | LC_ALL=C.UTF-8 wc -L)" 80 100
    between "$(on_terminal 80 'ptrace report' | LC_ALL=C.UTF-8 wc -L)" 60 80
    contains "$(PAGER=no-such-pager on_terminal 80 'ptrace print')" 'cannot run the pager'
}

@test "a trace that is cut short, damaged, newer or no trace says so" {
    shuf -r -n 300000 -i 1-5000 | ptrace import --from pages - -o whole
    head -c "$(($(stat -c %s whole) * 2 / 3))" whole >ptrace.data
    run -0 --separate-stderr ptrace print --format csv
    between "${#lines[@]}" 60000 290000
    contains "${stderr:?}" 'cut short'

    cp whole ptrace.data
    printf damage | dd of=ptrace.data bs=1 seek=$(($(stat -c %s whole) / 2)) conv=notrunc
    run -1 --separate-stderr ptrace report summary --format json
    between "$(jq .summary.records <<<"$output")" 60000 290000
    contains "$stderr" 'is damaged'

    printf '\377' | dd of=ptrace.data bs=1 seek=8 conv=notrunc
    run -1 ptrace print
    contains "$output" newer
    run -1 ptrace print -i "$ROOT/Makefile"
    contains "$output" 'not a ptrace trace'
    run -1 ptrace report -i missing
    contains "$output" 'No such file'
}

@test "a child's writes to a bss array after fork are TRAN, with the array's name and line" {
    ptrace run -- "$WORKLOADS/known_faults" fork
    equal "$(records "select count(*), count(distinct pid), min(space), min(section) from t
        where variable = 'shared_array' and caller = 'write_in_child'" --flag TRAN)" '100|1|bss|.bss'
    equal "$(ptrace print --flag TRAN | grep -c '(shared_array) .*write_in_child')" 100
    line=$(grep -n 'the line of the copies' "$ROOT/tests/workloads/known_faults.c" | cut -d: -f1)
    equal "$(ptrace print --lines --flag TRAN | grep -c "known_faults.c:$line$")" 100
    ptrace print --format quickfix >locations
    equal "$(grep -c "^/.*/known_faults.c:$line: write_in_child: .*shared_array" locations)" 100
    equal "$(grep -cvE '^.+:[0-9]+: ' locations)" 0
}

@test "filters combine" {
    ptrace run -- "$WORKLOADS/known_faults" fork
    child=$(records 'select pid from t' -n 1 --function write_in_child)
    count() { records 'select count(*) from t' --space bss --function 'write_in_*' "$@"; }
    equal "$(count)" 200
    equal "$(count --pid "$child")" 100
    equal "$(count --no-flag TRAN --region known_faults)" 100
    equal "$(count --last 7)" 7
    equal "$(count --event out)" 0
    run -2 ptrace print --pid me
    run -2 ptrace print --flag TRAN,NOSUCH
}

@test "a program's name stays text" {
    name=$'=cmd|"a",\e[31m\xff'
    cp "$WORKLOADS/known_faults" "$name"
    ptrace run -- "./$name" fresh
    for command in print report 'report files' 'report processes'; do
        for format in text csv json; do
            # shellcheck disable=SC2086
            ptrace $command --format $format >"out.$format"
            iconv -f utf-8 -t utf-8 "out.$format" >/dev/null
            lacks "$(cat "out.$format")" $'\e'
        done
        jq -e .trace.records out.json
    done
    contains "$(sql 'select name from t' ptrace report processes)" "'=cmd|\"a\","
}

@test "--follow streams a live trace with its marks, and ends with the recording" {
    cat >session <<'END'
ptrace on
ptrace print --follow -o followed &
"$WORKLOADS/known_faults" fresh
ptrace mark halfway
until grep -qs write_in_parent followed; do sleep 0.1; done
"$WORKLOADS/known_faults" fork
ptrace off
wait $!
END
    timeout 60 bash -e session
    equal "$(grep -c '^ *[0-9.]* *0x' followed)" "$(records 'select count(*) from t')"
    equal "$(grep -oE 'mark halfway|write_in_child' followed | uniq | xargs)" 'mark halfway write_in_child'
    equal "$(ptrace print | grep -oE 'mark halfway|write_in_child' | uniq | xargs)" 'write_in_child mark halfway'
    equal "$(records 'select distinct mark from t' --function write_in_child)" halfway
    equal "$(records 'select count(*) from t' --function write_in_child --until halfway)" 0
}

@test "--follow refuses a flight recorder" {
    run -1 timeout 60 bash -c 'ptrace on --ring 100 && ptrace print --follow; exit'
    contains "$output" 'recorded with --ring'
}

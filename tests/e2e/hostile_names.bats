#!/usr/bin/env bats
# shellcheck disable=SC2016
load common

# A formula, a terminal's commands, a bidi override, invalid UTF-8, markup and a shell's commands.
ONE_LINE=$'=evil\e]0;t\a\r\xc2\x9b\xe2\x80\xae\xff<u>\'"$(touch ran)`touch ran`'
NAME=$ONE_LINE$'\nforged'

# Runs ptrace whether or not that succeeds, and keeps all that it says.
try() {
    echo "ptrace $1" >>said
    ptrace "$@" >>said 2>&1 || (($? < 128))
}

try_formats() {
    try "$@"
    try "$@" --format json
    ptrace "$@" --format csv 2>>said | tee -a cells >>said
}

# exercise COMMAND TRACE: a new command fails here until it is given a line.
exercise() {
    local input=(-i "$2") word
    case $1 in
    print) try_formats print --lines "${input[@]}" && try print --format quickfix "${input[@]}" ;;
    report | sim)
        for word in $(ptrace complete -- "$1" ''); do
            try_formats "$1" "$word" "${input[@]}"
        done
        try "$1" "$NAME"
        [[ $1 == sim ]] || for word in process,thread,mark region,file,mapped_by \
            function,caller,instruction section,variable; do
            try_formats report by $word "${input[@]}"
        done
        ;;
    export) for word in chrome folded; do try export --to $word "${input[@]}"; done ;;
    html) try html "${input[@]}" -o "$NAME.html" && cat -- "$NAME.html" >>pages ;;
    advise) try_formats advise "${input[@]}" --region '*' --region "$NAME" ;;
    diff) try_formats diff empty.data "$2" --max-row-increase 0 ;;
    runs) try_formats runs && try_formats runs "$2" ;;
    prefetch) try prefetch "${input[@]}" -o - && try prefetch "$2" ;;
    import) try import --from pages -o bad.data <<<$'1\n'"$NAME" && try import --from csv "$2" -o bad.data ;;
    pages) try_formats pages "./$NAME" && try pages "$NAME.absent" ;;
    order)
        try order -o - -- "./$NAME" deep 2
        try order -o "$NAME.order" -- "./$NAME" deep 2
        try order --check "$NAME.order" "./$NAME"
        ;;
    run | profile | meter) try "$1" -o "$NAME.out" -- "./$NAME" deep 2 && try "$1" -- "$NAME" ;;
    on | mark | status | off) ;; # together, below
    complete | manual | doctor) try "$1" -- "$NAME" ;;
    *) echo "no case for $1" && false ;;
    esac
}

check_all_that_was_said() {
    iconv -f utf-8 -t utf-8 said >/dev/null
    run -1 env LC_ALL=C grep -anP -m3 '[\x00-\x09\x0b-\x1f\x7f]|\xc2\x9b|\xe2\x80\xae|^forged' said
    run -1 grep -aE -m3 '(^|,)"?=evil' cells
    run -1 grep -ac '<u>' pages
    contains "$(<said)" '=evil\x1b]0;t\x07'
    contains "$(<cells)" "\"'=evil"
    contains "$(<pages)" '\u003cu>'
    [[ ! -e ran ]]
}

@test "no command lets a recorded name reach the terminal, a spreadsheet, a page or a shell" {
    needs faults
    objcopy --redefine-sym "deep=$NAME" --redefine-sym $'_start=\e[1m' "$WORKLOADS/calls" "$NAME"
    ptrace run --level references -o empty.data -- true
    JIT_NAME=$ONE_LINE ptrace run --level references --reads --calls --profile -o "$NAME.data" -- \
        sh -c 'ptrace mark "$0"; "./$0" deep 3; rm "$("$1" early)"' "$NAME" "$WORKLOADS/tiny_jit" 2>said
    for column in function process mark; do
        contains "$(ptrace report by $column -i "$NAME.data")" =evil
    done
    for command in $(ptrace complete -- ''); do
        exercise "$command" "$NAME.data"
    done
    try run --again "$NAME.out"
    ptrace on -o "$NAME.live" 2>>said
    try mark "$NAME"
    try_formats status
    try off
    check_all_that_was_said
}

@test "nor an imported name" {
    field=\"${NAME//\"/\"\"}\"
    printf 'page\n1\n' | ptrace import --from csv -o empty.data
    printf '%s\n' page,region,function,caller,section,variable "1,$field,$field,$field,$field,$field" >"$NAME"
    try import --from csv "./$NAME" -o csv.data
    printf '%s 1/1 1.0: page-faults: 7f0000001000 x (/%s) 7f0000002000 %s (/a)\n' "$ONE_LINE"{,,} |
        ptrace import --from perf-script -o perf.data
    for command in print report sim export html diff runs; do
        exercise $command csv.data
        exercise $command perf.data
    done
    check_all_that_was_said
}

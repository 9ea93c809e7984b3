load ../e2e/common

# A program whose faults all come from line 4 of a source file with an awkward name.
build_program() {
    SOURCE="$SCRATCH/my prog%.c"
    cat >"$SOURCE" <<'END'
static volatile char pages[10][1 << 16];
int main(void) {
    for (int i = 1; i < 10; i++)
        pages[i][0] = 1;
}
END
    gcc -g -o program "$SOURCE"
}

run_emacs() {
    emacs -Q --batch -L "$ROOT/scripts/emacs" -l ptrace --eval "(progn $(cat))" </dev/null
}

run_vim() {
    cat >script.vim
    vim -Nu NONE -i NONE -es --cmd "set runtimepath+=$ROOT/scripts/vim" \
        -c 'runtime plugin/ptrace.vim' -S script.vim -c 'qall!' </dev/null
}

@test "the Emacs package compiles without warnings and passes checkdoc" {
    cp "$ROOT/scripts/emacs/ptrace.el" .
    emacs -Q --batch --eval '(setq byte-compile-error-on-warn t)' -f batch-byte-compile ptrace.el
    run -0 emacs -Q --batch --eval '(checkdoc-file "ptrace.el")'
    equal "$output" ""
}

@test "Emacs traces what it starts, appends the listing twice and jumps to the source" {
    build_program
    run -0 --separate-stderr run_emacs <<'END'
        (ptrace-on)
        (call-process (expand-file-name "program"))
        (ptrace-off)
        (cd "/")
        (dotimes (_ 2) (ptrace-append '("--function" "main" "--space" "bss")))
        (princ (format "%s %d %d\n" (buffer-name) (how-many "\f" 1) (how-many ":4$" 1)))
        (re-search-forward ":4$")
        (beginning-of-line)
        (execute-kbd-macro (kbd "RET"))
        (with-current-buffer (window-buffer)
          (princ (format "%s:%d" buffer-file-name (line-number-at-pos))))
END
    equal "${lines[0]}" "PAGE TRACE 1 18"
    equal "${lines[1]}" "$SOURCE:4"
}

@test "Emacs shows ptrace's own message on a failure" {
    run ! run_emacs <<<'(ptrace-append)'
    contains "$output" "ptrace.data"
}

@test "Vim traces what it starts, appends the listing twice and jumps to the source" {
    build_program
    run_vim <<'END'
        PtraceOn
        call system('./program')
        PtraceOff
        let result = fnamemodify('result', ':p')
        cd /
        PtraceAppend --function main --space bss
        PtraceAppend --function main --space bss
        let text = getline(1, '$')
        let seen = [join([bufname(), count(text, "\f"), len(filter(text, 'v:val =~ ":4$"'))])]
        call search(':4$')
        execute "normal \<CR>"
        call writefile(seen + [expand('%:p') . ':' . line('.')], result)
END
    equal "$(<result)" "PAGE TRACE 1 18"$'\n'"$SOURCE:4"
}

@test "Vim shows ptrace's own message on a failure, and opens no buffer" {
    run_vim <<<"call writefile([execute('PtraceAppend'), winnr('\$')], 'result')"
    contains "$(tr -d '\0' <result)" "ptrace.data"
    equal "$(tail -1 result)" 1
}

# type_into SHELL-COMMAND KEYS-FILE: presses the keys around one program, on a terminal.
type_into() {
    build_program
    python3 "$ROOT/tests/programs/terminal.py" "$1" \
        "source ${2@Q}; PTRACE_ON_OPTIONS=(-o 'my trace')" $'./pro\cX[gram' $'\cX]./program'
    equal "$(records 'select count(*) from t' -i 'my trace' --function main --space bss)" 9
}

@test "keys turn tracing on and off in bash" {
    type_into "bash --norc" "$ROOT/scripts/shell/keys.bash"
}

@test "keys turn tracing on and off in zsh" {
    type_into "zsh -f" "$ROOT/scripts/shell/keys.zsh"
}

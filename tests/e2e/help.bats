#!/usr/bin/env bats
# Help, completion and the manual, which all derive from the commands' descriptors.
load common

@test "every command has help and a manual page, and rejects an unknown option" {
    for command in $(ptrace complete -- ''); do
        contains "$(ptrace "$command" --help)" "Usage: ptrace $command"
        contains "$(ptrace manual "$command")" "ptrace-$command \\- "
        run ptrace "$command" --no-such-option
        [[ $status == 2 || $status == 125 ]]
    done
    run -2 ptrace pages $'--\e[31m'
    contains "$output" "'--\x1b[31m'"
    run -2 ptrace no-such-command
    run -2 ptrace report no-such-report
}

@test "docs/commands.md is what 'ptrace manual' prints" {
    ptrace manual | diff - "$ROOT/docs/commands.md"
}

@test "help answers to -h and to 'ptrace help'" {
    equal "$(ptrace run -h)" "$(ptrace run --help)"
    equal "$(ptrace help sim lru)" "$(ptrace sim lru --help)"
}

@test "a trace named without -i is refused, not passed over for ptrace.data" {
    cp "$DATA/version-1.trace" ptrace.data
    cp ptrace.data other
    for command in print report advise; do
        run -2 ptrace $command other
        contains "$output" "-i other"
    done
}

# completes SHELL-COMMAND SETUP: types lines at that shell, and checks what Tab (>) makes of them.
completes() {
    local typed completed keys=()
    while IFS='|' read -r typed completed; do
        keys+=("ptrace ${typed//>/$'\t'}"$'\cAecho >>got \cE')
        echo "ptrace $completed" >>wanted
    done <<'END'
doc>|doctor
help adv>|help advise
sim -i my.t>def>|sim -i my.trace deferred-cache
sim group-swap --cl>|sim group-swap --classic
run --level t>|run --level touches
run --level=r>--col>|run --level=references --cold
run --stacks=>f>|run --stacks=full
print --input=my.t>|print --input=my.trace
run --cold -- sha256su>my.t>|run --cold -- sha256sum my.trace
run sha256sum --lev>|run sha256sum --lev
END
    touch my.trace
    HOME=$SCRATCH TERM=dumb python3 "$ROOT/tests/programs/terminal.py" "$1" "$2" "${keys[@]}"
    diff wanted got
}

@test "bash completes commands, kinds, options, choices and files" {
    completes "bash --norc" "source '$BUILD/completion/ptrace'"
}

@test "zsh completes commands, kinds, options, choices and files" {
    completes "zsh -f" "fpath+=('$BUILD/completion'); unsetopt auto_menu; autoload compinit; compinit -u -D"
}

@test "running out of memory is an error, not a crash" {
    local memory=60000
    ! ldd "$BUILD/ptrace" | grep -q asan || memory=unlimited
    seq 3000000 >pages
    ASAN_OPTIONS=allocator_may_return_null=1:max_allocation_size_mb=16 \
        run -1 bash -c "ulimit -v $memory; exec ptrace import --from pages pages"
    contains "$output" "ptrace: out of memory"
    equal "$(echo ptrace.data*)" 'ptrace.data*'
}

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
    run -2 ptrace no-such-command
    run -2 ptrace report no-such-report
}

@test "docs/commands.md is what 'ptrace manual' prints" {
    ptrace manual | diff - "$ROOT/docs/commands.md"
}

@test "bash completes commands, kinds, options and choices" {
    # shellcheck source=scripts/shell/completion.bash
    source "$ROOT/scripts/shell/completion.bash"
    offers() {
        COMP_WORDS=(ptrace "$@") COMP_CWORD=$#
        _ptrace
        echo "${COMPREPLY[*]}"
    }
    equal "$(offers doc)" doctor
    equal "$(offers sim -i trace def)" deferred-cache
    equal "$(offers sim group-swap --cl)" --classic
    equal "$(offers run --level '')" "faults touches references"
    equal "$(offers run -- ls --l)" ""
}

# Completion of ptrace for bash. Where ptrace offers nothing, file names are offered.
_ptrace() {
    local word words=()
    # bash makes three words of --level=faults.
    for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
        [[ $word == = ]] || words+=("$word")
    done
    if [[ $3 == -- ]]; then
        compopt -o filenames
        mapfile -t COMPREPLY < <(compgen -c -- "$2")
    else
        mapfile -t COMPREPLY < <("$1" complete -- "${words[@]}" "$2" 2>/dev/null)
    fi
}
complete -o default -F _ptrace ptrace

# Completion of ptrace for bash. Where ptrace offers nothing, file names are offered.
_ptrace() {
    mapfile -t COMPREPLY < <(ptrace complete -- "${COMP_WORDS[@]:1:COMP_CWORD}")
}
complete -o default -F _ptrace ptrace

# A line of counters after each command, until ptrace_meter_off. The shell reads its own counters,
# which take in the children that it has waited for, so that no process of ours is among them.
zmodload zsh/datetime
typeset -g _ptrace_before=

_ptrace_meter_start() {
    _ptrace_before="$EPOCHREALTIME $(</proc/$$/stat) $(</proc/$$/io)"
}

_ptrace_meter_line() {
    if [[ -n $_ptrace_before ]]; then
        "$_ptrace_program" meter --between -- "$_ptrace_before" \
            "$EPOCHREALTIME $(</proc/$$/stat) $(</proc/$$/io)"
    fi
    _ptrace_before=
}

ptrace_meter_off() {
    preexec_functions=(${preexec_functions:#_ptrace_meter_start})
    precmd_functions=(${precmd_functions:#_ptrace_meter_line})
}

typeset -ga preexec_functions precmd_functions
ptrace_meter_off
if [[ -o interactive ]]; then
    preexec_functions+=(_ptrace_meter_start)
    precmd_functions=(_ptrace_meter_line $precmd_functions)
else
    echo 'ptrace: this shell has no prompt to meter at; in a script, use ptrace meter -- COMMAND' >&2
fi

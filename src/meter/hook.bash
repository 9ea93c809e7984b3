# A line of counters after each command, until ptrace_meter_off. The shell reads its own counters,
# which take in the children that it has waited for, so that no process of ours is among them.
# shellcheck disable=SC2016,SC2034,SC2154
declare -gA _ptrace_nothing=()
_ptrace_before=

_ptrace_meter_line() {
    local status=$? stat io
    if [[ $_ptrace_before ]]; then
        IFS= read -r stat </proc/$$/stat
        IFS= read -rd '' io </proc/$$/io || true
        "$_ptrace_program" meter --between -- "$_ptrace_before" "$EPOCHREALTIME $stat $io"
    fi
    _ptrace_before=
    return "$status"
}

# PS0 is expanded just before a command runs. As the key of an empty array, the reading stays unseen.
_ptrace_meter_start='${_ptrace_nothing[${_ptrace_before:=$EPOCHREALTIME $(</proc/$$/stat) $(</proc/$$/io)}]-}'
_ptrace_meter_end=$'_ptrace_meter_line\n'

ptrace_meter_off() {
    PS0=${PS0-} PROMPT_COMMAND=${PROMPT_COMMAND-}
    PS0=${PS0//"$_ptrace_meter_start"/}
    PROMPT_COMMAND=${PROMPT_COMMAND//"$_ptrace_meter_end"/}
}

ptrace_meter_off
if [[ $- == *i* ]]; then
    PS0+=$_ptrace_meter_start
    PROMPT_COMMAND=$_ptrace_meter_end$PROMPT_COMMAND
else
    echo 'ptrace: this shell has no prompt to meter at; in a script, use ptrace meter -- COMMAND' >&2
fi

# Source this from ~/.bashrc. Ctrl-X [ turns tracing on, with the options in the array
# PTRACE_ON_OPTIONS, and Ctrl-X ] turns it off. What was typed so far stays on the line.
_ptrace_on() {
    ptrace on "${PTRACE_ON_OPTIONS[@]}"
}

if [[ $- == *i* ]]; then
    for _ptrace_keymap in emacs vi-insert; do
        bind -m "$_ptrace_keymap" -x '"\C-x[": _ptrace_on'
        bind -m "$_ptrace_keymap" -x '"\C-x]": ptrace off'
    done
    unset _ptrace_keymap
fi

# Source this from ~/.zshrc. Ctrl-X [ turns tracing on, with the options in the array
# PTRACE_ON_OPTIONS, and Ctrl-X ] turns it off. What was typed so far stays on the line.
ptrace-on() {
    zle -I
    ptrace on $PTRACE_ON_OPTIONS
}

ptrace-off() {
    zle -I
    ptrace off
}

zle -N ptrace-on
zle -N ptrace-off
() {
    local keymap
    for keymap in emacs viins; do
        bindkey -M $keymap '^X[' ptrace-on '^X]' ptrace-off
    done
}

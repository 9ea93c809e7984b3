#compdef ptrace
# Completion of ptrace for zsh. Where ptrace offers nothing, file names are offered.
local -a offers
offers=(${(f)"$(ptrace complete -- "${(@)words[2,CURRENT]}")"})
if (($#offers)); then compadd -a offers; else _files; fi

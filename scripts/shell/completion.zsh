#compdef ptrace
# Completion of ptrace for zsh. Where ptrace offers nothing, file names are offered.
local dashes=${words[(i)--]}
if ((dashes < CURRENT)); then
    shift dashes words
    ((CURRENT -= dashes))
    _normal
    return
fi

local -a offers
offers=(${(f)"$($words[1] complete -- "${(@)words[2,CURRENT]}" 2>/dev/null)"})
if (($#offers)); then
    compadd -a offers
else
    compset -P '--*='
    _files
fi

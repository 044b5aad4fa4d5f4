#compdef warpstep
# zsh completion for warpstep. Verbs and options come from --help, so they are never stale.

local dashes=${words[(i)--]} program=${(Q)${words[1]/#\~/$HOME}}
if ((dashes < CURRENT)); then
  shift $dashes words
  ((CURRENT -= dashes))
  _normal
elif ((CURRENT == 2)); then
  compadd -- $($program --help | sed -n '/^Verbs:/,/^$/s/^  \([a-z]*\) .*/\1/p') --help --version
elif [[ $PREFIX == -* ]]; then
  compadd -- $($program $words[2] --help | grep -oE '^  (-[a-zA-Z],)?--[a-z-]+' | sed 's/.*--/--/')
elif [[ $words[CURRENT-1] == --checks ]]; then
  compadd -- $($program $words[2] --help | grep -oE '\+[a-z]+')
elif [[ $words[CURRENT-1] == --* &&
        $($program $words[2] --help) =~ "[ ,]$words[CURRENT-1] ([a-z]+([|][a-z]+)+)" ]]; then
  compadd -- ${(s:|:)match[1]}
else
  _files
fi

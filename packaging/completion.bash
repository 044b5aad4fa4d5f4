# bash completion for warpstep. Verbs and options come from --help, so they are never stale.

_warpstep() {
  local program current=$2 previous=$3 index words help
  # xargs takes the quotes off, and expands nothing.
  program=$(xargs printf %s <<<"${1/#\~/$HOME}" 2>/dev/null)
  if [[ $previous == = ]]; then previous=${COMP_WORDS[COMP_CWORD - 2]}; fi
  for ((index = 1; index < COMP_CWORD; index++)); do
    if [[ ${COMP_WORDS[index]} == -- ]]; then
      # The rest is another command's line.
      if declare -F _command_offset >/dev/null; then _command_offset $((index + 1)); fi
      return
    fi
  done
  if ((COMP_CWORD == 1)); then
    words="$("$program" --help | sed -n '/^Verbs:/,/^$/s/^  \([a-z]*\) .*/\1/p') --help --version"
  else
    help=$("$program" "${COMP_WORDS[1]}" --help 2>/dev/null)
    if [[ $current == -* ]]; then
      words=$(grep -oE '^  (-[a-zA-Z],)?--[a-z-]+' <<<"$help" | sed 's/.*--/--/')
    elif [[ $previous == --checks ]]; then
      words=$(grep -oE '\+[a-z]+' <<<"$help")
    elif [[ $help =~ [\ ,]"$previous"\ ([a-z]+(\|[a-z]+)+) ]]; then
      words=${BASH_REMATCH[1]//|/ }
    fi
  fi
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}

complete -o default -o bashdefault -F _warpstep warpstep

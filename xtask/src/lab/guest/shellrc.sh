# shellcheck shell=sh
# The start-up file of an interactive session's shell.
unset ENV
# shellcheck disable=SC2016 # The shell expands it for each prompt.
PS1='sandbox:$PWD$ '
if [ -n "${BASH-}" ]; then
  PS1='\[\e[1;35m\]sandbox\[\e[0m\]:\w$ '
  [ -z "${NO_COLOR-}" ] && [ "$TERM" != dumb ] || PS1='sandbox:\w$ '
  # So that the up arrow has it.
  history -s rerun
fi
[ -n "${NO_COLOR-}" ] || ! ls --color=auto / >/dev/null 2>&1 || alias ls='ls --color=auto'

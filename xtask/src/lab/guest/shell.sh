# shellcheck shell=sh
# What a session has beyond the tests' own environment.
export PATH="$OBSERVE_INBOX/session/bin:$PATH"

# `use_terminal NAME`, if the guest knows that kind of terminal.
use_terminal() {
  export TERM="$1"
  tput longname >/dev/null 2>&1 || TERM=xterm-256color
  [ ! -f "$OBSERVE_INBOX/editor/loader" ] || PATH=$PATH:$OBSERVE_INBOX/session/spare
  for editor in "${EDITOR-}" nano vim vi; do
    ! command -v "$editor" >/dev/null || { export EDITOR="$editor" && break; }
  done
}

# `start_shell LINE...`
start_shell() {
  printf '%s\n' '' "$@"
  export ENV="$OBSERVE_INBOX/session/rc"
  if command -v bash >/dev/null; then exec bash --rcfile "$ENV" -i; else exec sh -i; fi
}

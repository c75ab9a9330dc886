#!/bin/sh
# `rerun [FLAG...]` does what a trial does, as far as edits call for it, and then runs the test.
steps=$OBSERVE_INBOX/session marks=$OBSERVE_HOME/session is_interrupted=''

step() {
  script=$steps/$1
  shift
  [ ! -f "$script" ] || sh "$script" "$@"
}

sources() {
  cat "$steps/tracked"
  git ls-files -z --cached --others --exclude-standard --exclude __pycache__ -- ':(exclude)-*' 2>/dev/null
}

# A file that is gone counts, by its error.
# shellcheck disable=SC2016 # The inner shell expands these.
is_edited() (
  cd "$OBSERVE_ROOT" &&
    [ -n "$(sources | xargs -0 sh -c 'find "$@" -prune ! -type d -newer "$0"' "$marks/set-up" 2>&1)" ]
)

# Build tools trust times, and a file that is moved into place keeps its old one.
# shellcheck disable=SC2016
renew_times() (
  cd "$OBSERVE_ROOT" && sources |
    xargs -0 sh -c 'find "$@" -prune -type f -cnewer "$0" ! -newer "$0" -exec touch {} +' "$marks/seen"
  true >"$marks/seen"
) 2>/dev/null

# `taking_stock STEP [FLAG...]`, even if Ctrl-C ends that step.
taking_stock() {
  step leavings before "$1"
  trap 'is_interrupted=1' INT QUIT
  step "$@"
  status=$?
  step leavings after "$1"
  trap - INT QUIT
  [ -z "$is_interrupted" ] || [ "$1" = test ] || exit 130
  return $status
}

start_services() {
  [ -f "$steps/services" ] && [ ! -f "$marks/services" ] || return 0
  taking_stock services && true >"$marks/services"
}

prepare() {
  step leavings clear services
  step leavings clear test
  renew_times
  if [ ! -f "$marks/set-up" ]; then
    step shared-set-up && step own-set-up || exit
    true >"$marks/set-up"
  elif [ -f "$steps/own-set-up" ] && is_edited; then
    echo 'rerun: files have changed, so the set-up that may copy or compile them runs again' >&2
    step own-set-up || echo 'rerun: that failed, so the test may not see your edits' >&2
    true >"$marks/set-up"
  fi
  step build || exit
  start_services || echo 'rerun: a service failed as it started, so the test may lack it' >&2
}

if [ "${1-}" = --setup ]; then
  shift
  rm -f "$marks/set-up"
fi
rm "$marks/fresh" 2>/dev/null || prepare
second=$(date +%s)
taking_stock test "$@"
# Python takes a source of the same size and second for the one that it has compiled.
while [ "$(date +%s)" = "$second" ]; do sleep 0.1; done
exit $status

#!/bin/sh
# `rerun [FLAG...]` does what a trial does, as far as edits call for it, and then runs the test.
steps=$OBSERVE_INBOX/session marks=$OBSERVE_HOME/session

step() {
  script=$steps/$1
  shift
  [ ! -f "$script" ] || sh "$script" "$@"
}

# shellcheck disable=SC2016 # The inner shell expands these.
is_edited() (
  cd "$OBSERVE_ROOT" &&
    [ -n "$(xargs -0 sh -c 'find "$@" -prune -newer "$0"' "$marks/set-up" <"$steps/tracked" 2>/dev/null)" ]
)

start_services() {
  [ -f "$steps/services" ] && [ ! -f "$marks/services" ] || return 0
  step leavings before services
  step services && true >"$marks/services"
  step leavings after services
  [ -f "$marks/services" ]
}

prepare() {
  step leavings clear services
  step leavings clear test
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
step leavings before test
# Ctrl-C ends the test, and stock is still taken.
trap : INT QUIT
step test "$@"
status=$?
step leavings after test
exit $status

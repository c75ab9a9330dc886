#!/bin/sh
# `rerun [FLAG...]` does what a trial does, as far as edits call for it, and then runs the test.
steps=$OBSERVE_INBOX/session marks=$OBSERVE_HOME/session

step() { [ ! -f "$steps/$1" ] || sh "$steps/$1"; }

# shellcheck disable=SC2016 # The inner shell expands these.
is_edited() (
  cd "$OBSERVE_ROOT" &&
    [ -n "$(xargs -0 sh -c 'find "$@" -prune -newer "$0"' "$marks/set-up" <"$steps/tracked" 2>/dev/null)" ]
)

if [ "${1-}" = --setup ]; then
  shift
  rm -f "$marks/set-up"
fi
if [ ! -f "$marks/set-up" ]; then
  step shared-set-up && step own-set-up || exit
  true >"$marks/set-up"
elif [ -f "$steps/own-set-up" ] && is_edited; then
  echo 'rerun: files have changed, so the set-up that may copy or compile them runs again' >&2
  step own-set-up || echo 'rerun: that failed, so the test may not see your edits' >&2
  true >"$marks/set-up"
fi
rm "$marks/build" 2>/dev/null || step build || exit
[ -f "$marks/services" ] || { step services && true >"$marks/services"; } || exit
exec sh "$steps/test" "$@"

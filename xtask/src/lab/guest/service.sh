#!/bin/sh
# `sh service.sh COMMAND` starts a service and returns once it is ready: when the command has
# exited 0, or, for one that stays in the foreground, when it has stopped starting processes
# and something new listens. One that never listens counts as ready after ten seconds.

log=$(mktemp) || exit

listeners() {
  cat /proc/net/tcp /proc/net/tcp6 /proc/net/unix 2>/dev/null | grep -cE ' (0A|00010000) '
}

# The ids of the service's processes, which share this script's group.
members() {
  for stat in /proc/[0-9]*/stat; do
    read -r line 2>/dev/null <"$stat" || continue
    # shellcheck disable=SC2086 # Splits the fields that follow the program's name.
    set -- ${line##*) }
    [ "$3" = $$ ] && [ "$2" != $$ ] && echo "${line%% *}"
  done
}

before=$(listeners)
{
  sh -c "$1" >"$log" 2>&1
  echo $? >"$log.status"
} >/dev/null 2>&1 &

calm=0
until [ -s "$log.status" ]; do
  sleep 0.1
  now=$(members)
  if [ "$now" = "${last-}" ]; then calm=$((calm + 1)); else calm=0 last=$now; fi
  [ $calm -ge 100 ] && exit
  [ $calm -ge 20 ] && [ "$(listeners)" -gt "$before" ] && exit
done
cat "$log"
exit "$(cat "$log.status")"

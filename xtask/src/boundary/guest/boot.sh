#!/bin/sh
# The first thing that every guest runs: `sh boot.sh INBOX MODE`.
# The host leaves scripts in the read-only inbox and learns their end from a marker.
# shellcheck disable=SC1091,SC2154 # The host writes the sourced files for each run.

. "$1/settings.sh"
mode=$2
umask 022

mark() {
  printf '\036%s:%s\n' "$marker" "$1"
  printf '\036%s:%s\n' "$marker" "$1" >&2
}

# Tells the host that the guest is up but cannot be used.
give_up() {
  mark "$1"
  exit 1
}

if [ -n "${microvm-}" ]; then
  . "$OBSERVE_INBOX/microvm.sh"
  [ -z "${packages-}" ] || unpack_packages || give_up unfit
  divide_disk || give_up unfit
  [ -z "${warm-}" ] || lay_disk_over_warm_cache || give_up nowarm
  { unpack_tree && fill_home; } || give_up unfit
  name_the_machine
fi
if [ -n "${sandboxed-}" ]; then
  # What a login would set. An image may have chosen its own language and shell.
  if [ -n "${microvm-}" ]; then USER=root; else USER=guest; fi
  export USER LOGNAME="$USER" LANG="${LANG:-C.UTF-8}" SHELL="${SHELL:-/bin/sh}"
fi
. "$OBSERVE_INBOX/prelude.sh"
[ -z "${interceptor-}" ] || trust_the_interceptor || give_up unfit
if [ -n "${env_file-}" ]; then
  # shellcheck disable=SC1090
  . "$env_file" || exit
fi
if [ -n "${secrets-}" ]; then
  # A microVM has them read-only. Uncovering them would show it nothing that it was not given.
  mount -t tmpfs emptied "$secrets" || give_up unfit
elif [ -n "${env_file-}" ]; then
  rm -f "$env_file" || exit
fi
cd "$OBSERVE_ROOT" || exit

# A toolchain may live in a temporary directory, so what is there now is never cleared away.
true >"$OBSERVE_GROUPS"
export OBSERVE_AT_BOOT=
for dir in $temporary; do
  for entry in "$top/$dir"/* "$top/$dir"/.[!.]*; do
    [ ! -e "$entry" ] || OBSERVE_AT_BOOT="$OBSERVE_AT_BOOT.${entry#"$top"}|"
  done
done

# Signalling every process is safe only where the process table is ours alone.
set -- /proc/[0-9]*
[ -n "${sandboxed-}" ] && [ -d "$1" ] && [ $# -le 4 ] && alone=1

# Each script leads a process group, so that it can be stopped with all that it started.
if command -v setsid >/dev/null; then in_group=setsid; else in_group=; fi

# shellcheck disable=SC2016 # The inner shell expands these.
run_step() (
  export OBSERVE_STEP_OF="$marker"
  [ -n "$in_group" ] || set -m
  $in_group sh -c 'echo $$ >>"$OBSERVE_GROUPS" && . "$0"' "$OBSERVE_INBOX/steps/$1"
  exit
)

# The processes that left their script's group, where not all processes are ours. Linux lists them.
strays() {
  [ -z "${alone-}" ] && [ -r /proc/self/environ ] || return 0
  grep -lszxF "OBSERVE_STEP_OF=$marker" /proc/[0-9]*/environ | cut -d/ -f3
}

any_left() {
  forget_ended
  [ -s "$OBSERVE_GROUPS" ] || [ -n "$(strays)" ] || { [ -n "${alone-}" ] && kill -s 0 -- -1; }
} 2>/dev/null

end_strays() {
  for stray in $(strays); do kill -s KILL "$stray"; done
  [ -z "${alone-}" ] || kill -s KILL -- -1
} 2>/dev/null

# Ends every script, and every service that one left running.
end_all() {
  [ -s "$OBSERVE_GROUPS" ] || return
  while read -r group; do kill -s KILL -- "-$group"; done <"$OBSERVE_GROUPS"
  true >"$OBSERVE_GROUPS"
} 2>/dev/null

# The id of a group that has ended may be given to someone else's process.
forget_ended() {
  set --
  while read -r group; do
    ! kill -s 0 -- "-$group" || set -- "$@" "$group"
  done <"$OBSERVE_GROUPS"
  for group; do echo "$group"; done >"$OBSERVE_GROUPS"
} 2>/dev/null

if [ "$mode" = once ]; then
  mark ready
  run_step once
  status=$?
  end_all
  [ -z "${keep-}" ] || copy_out "$OBSERVE_ROOT" "$out/workspace" >&2
  mark $status
  # A microVM's record of denied hosts goes with it, so it waits for the host to read that.
  while [ -n "${microvm-}" ]; do sleep 1; done
  exit
fi

exec 3<&0 </dev/null
mark ready
while read -r step <&3; do
  case $step in
    end-all)
      end_all
      end_strays
      mark 0
      continue
      ;;
    any-left)
      # A helper may take a moment to notice that its parent has gone.
      any_left && sleep 0.2 && any_left && sleep 0.8 && any_left
      mark $?
      continue
      ;;
  esac
  # The host follows each step with one word, after any peeks. The step itself stays in the
  # foreground, since a background job would start with SIGINT ignored.
  {
    while read -r word <&3 && [ "$word" = peek ]; do
      { sh "$OBSERVE_INBOX/steps/$step.peek"; printf '\000\n'; } >&2 2>/dev/null 3<&- &
    done
    [ "$word" = ended ] || { sleep 0.1; end_all; }
  } &
  run_step "$step" 3<&- 2>&1
  mark $?
  wait $!
  forget_ended
done
end_all
[ -z "${keep-}" ] || copy_out "$OBSERVE_ROOT" "$out/workspace"

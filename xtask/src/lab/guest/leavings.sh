# shellcheck shell=sh
# What the services or the last test left behind, which a trial never sees. Only for a sandbox,
# where every process is ours. The host sets $temporary. WHO is `services` or `test`.
#
#   before WHO, after WHO    take stock
#   clear WHO                ends and removes what appeared in between
# shellcheck disable=SC2154
export LC_ALL=C
trap '' INT QUIT
who=$2 stock=$OBSERVE_HOME/session/$2

# Prints `ID:START PARENT` for each process. An id alone may come to be another's.
processes() {
  for stat in /proc/[0-9]*/stat; do
    read -r line <"$stat" || continue
    # shellcheck disable=SC2086 # Splits the fields that follow the program's name.
    set -- ${line##*) }
    [ "$1" = Z ] || echo "${line%% *}:${20} $2"
  done
} 2>/dev/null

# What a test writes in the tree may be wanted, as a new snapshot is.
take_stock() {
  # shellcheck disable=SC2086 # It is several words.
  set -- $temporary
  if [ "$who" = services ]; then
    set -- "$@" "$OBSERVE_ROOT" "$HOME"
    processes | cut -d ' ' -f 1
  fi
  find "$@" \( -name .git -o -name '*
*' \) -prune -o -print 2>/dev/null
}

# Prints those of the ids that still run, and their descendants.
family() {
  table=$(processes) found=" $* "
  while more=$(echo "$table" | while read -r it parent; do
    case $found in *" $it "*) ;; *" $parent:"*) echo "$it" ;; esac
  done | tr '\n' ' ') && [ -n "$more" ]; do found=$found$more; done
  echo "$table" | while read -r it parent; do
    case $found in *" $it "*) echo "${it%:*}" ;; esac
  done
}

# Reads paths, children first. A directory of the tree may have come to hold the user's work.
remove_directories() {
  while IFS= read -r path; do
    [ -d "$path" ] || continue
    if [ "${path#"$OBSERVE_ROOT"/}" != "$path" ] && ! git -C "$OBSERVE_ROOT" check-ignore -q "$path"; then
      rmdir "$path"
    else
      rm -rf "$path"
    fi
  done
} 2>/dev/null

case $1 in
  before) take_stock | sort >"$stock.before" ;;
  after) take_stock | sort | comm -13 "$stock.before" - >"$stock.left" ;;
  clear)
    [ -f "$stock.left" ] || exit 0
    started=$(grep -v '^/' "$stock.left" | tr '\n' ' ')
    # shellcheck disable=SC2086 # Each is several words.
    while running=$(family $started) && [ -n "$running" ] && kill -s KILL $running 2>/dev/null; do
      sleep 0.1
    done
    grep '^/' "$stock.left" | tr '\n' '\000' | xargs -0 rm -f -- 2>/dev/null
    grep '^/' "$stock.left" | sort -r | remove_directories
    rm -f "$stock.left" "$stock"
    ;;
esac

# shellcheck shell=sh
# The guest's half of snapshots: it lists what has changed, and carries out the host's lists.
# Paths in those start at $top, and end in a NUL.
# shellcheck disable=SC2016,SC2154 # Inner shells expand some of these, and the host sets others.
set -e
cd "$top"
store=$OBSERVE_HOME/snapshots
stamp=$store/stamp
export COPYFILE_DISABLE=1

# Marks this moment, so that whatever changes later can be found.
stamp() {
  [ -d "$store" ] || mkdir -p "$store"
  true >"$stamp"
  # File times are coarse: wait for the next tick, or a quick edit would look no newer.
  until true >"$store/tick" && [ -n "$(find "$store/tick" -newer "$stamp")" ]; do
    [ -f "$store/tick" ] || exit
  done
}

stamp_long_ago() {
  stamp
  touch -t 197001030000 "$stamp"
}

choose_test() {
  changed=-cnewer
  find "$stamp" -cnewer "$stamp" >/dev/null 2>&1 || changed=-newer
}

# `renew_times -o TEST...` dates what set-up brought with an old time, as `tar` and `cp -p` do, to
# its start. If it made a link, any file may be behind that. TEST picks directories to leave out.
renew_times() {
  choose_test
  set -- "$OBSERVE_ROOT" \( -name .git "$@" \) -prune -o
  [ -n "$(find "$@" -type l $changed "$stamp" -print)" ] || set -- "$@" $changed "$stamp"
  find "$@" -type f ! -newer "$stamp" -exec touch -r "$stamp" {} + 2>/dev/null || true
}

# `survey TEST...` prints what has changed since the stamp, each path after a letter for its kind.
# TEST picks the places that carry over. It also prints the entries of each changed directory.
survey() {
  [ -f "$stamp" ] || { echo 'a test removed the records of the snapshots' && exit 1; }
  choose_test
  chmod u+rwx "$OBSERVE_ROOT" "$OBSERVE_HOME"
  # Whatever a stray process has printed ends here.
  printf '\000'
  set -f
  IFS='|'
  for entry in $OBSERVE_AT_BOOT; do set -- "$@" -o -path "$entry"; done
  unset IFS
  print='printf "$0%s\000" "$@"'
  # `find` also fails for a directory that it may not read. So a file that has surely changed comes
  # last, and the host believes no survey that lacks it.
  true >"$proof"
  # shellcheck disable=SC2086 # Each is several words.
  find $roots "$proof" \( "$@" \) -prune -exec sh -c "$print" k {} + -o \( $beside_sources \) \
    -o ! $changed "$stamp" -o ! -type d -exec sh -c "$print" f {} + \
    -o -exec sh -c 'find "$@" -mindepth 1 -maxdepth 1 -print0' sh {} + \( \
    \( ! -perm -755 -o -perm -020 -o -perm -002 \) -exec sh -c "$print" p {} + \
    -o -newer "$stamp" -exec sh -c "$print" e {} + -o -exec sh -c "$print" m {} + \
    \) 2>/dev/null || true
}

# `each LIST COMMAND...`
each() {
  list=$orders/$1
  shift
  [ ! -s "$list" ] || xargs -0 "$@" <"$list"
}

remove() {
  each remove rm -rf -- 2>/dev/null && return
  each remove sh -c 'for path; do
    [ ! -d "${path%/*}" ] || [ -w "${path%/*}" ] || { chmod u+w "${path%/*}" && printf "%s\000" "${path%/*}"; }
  done
  find "$@" -type d ! -perm -700 -exec chmod u+rwx {} \;' sh >"$store/unlocked" 2>/dev/null || true
  each remove rm -rf --
}

# Set-up had made these directories read-only.
lock_again() {
  [ ! -s "$store/unlocked" ] || { xargs -0 chmod u-w <"$store/unlocked" && rm "$store/unlocked"; }
}

# `forget_compiled NAME`: such output is trusted if its source has the same size and second.
forget_compiled() {
  each remove sh -c 'for file; do
    name=${file##*/}
    [ -z "${name%.*}" ] || [ ! -d "${file%/*}/$0" ] || rm -rf "${file%/*}/$0/${name%.*}".[!.]*
  done' "$1"
}

write_tracked() {
  tar -xmof "$orders/files.tar" -C "$OBSERVE_ROOT"
  # Build tools trust times. These get the clock of the disk that holds the build output.
  [ -d "$store" ] || mkdir -p "$store"
  true >"$store/tick"
  each tracked touch -h -c -r "$store/tick" --
}

# `copy LIST FROM TO`
copy() (
  mkdir -p "$3"
  cd "$2"
  each "$1" sh -c 'TAR_OPTIONS="--no-unquote --format=posix --sparse" tar -cf - --no-recursion "$@" |
    tar -xpf - --numeric-owner -C "$0"' "$3"
)

# Replaces directories of an overlay's lower layer with copies. Those can be renamed, and heed case
# even where the host's disk does not.
lift() {
  each lift sh -c 'for dir; do
    [ ! -d "$dir" ] || { cp -a "$dir" "$dir.lifted$$" && rm -rf "$dir" && mv "$dir.lifted$$" "$dir"; } || exit
  done' sh
}

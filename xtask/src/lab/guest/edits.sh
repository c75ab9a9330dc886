# shellcheck shell=sh
# `list_files [-o TEST...]` prints each file of the tree after a letter: `f`, `x` or `l` if it is plain,
# executable or a link, as a capital if it has changed since the stamp. TEST picks what to skip.
# shellcheck disable=SC2016,SC2154 # An inner shell expands one, and snapshots.sh sets the others.
list_files() {
  choose_test
  cd "$OBSERVE_ROOT" || exit
  [ -f "$stamp" ] || { echo 'the record of when the session began is gone' && exit 1; }
  print='printf "$0%s\000" "$@"'
  printf '\000'
  # It also fails for a directory that it may not read.
  find . \( -name .git "$@" \) -prune -o -type d -o "$changed" "$stamp" \( \
    ! -type f -exec sh -c "$print" L {} + -o -perm -100 -exec sh -c "$print" X {} + -o -exec sh -c "$print" F {} + \) \
    -o ! -type f -exec sh -c "$print" l {} + -o -perm -100 -exec sh -c "$print" x {} + -o -exec sh -c "$print" f {} + \
    2>/dev/null || true
}

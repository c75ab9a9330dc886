#!/bin/sh
# Logs which tracked files a trial reads, by their access times. Each record ends in a NUL: a whole
# path was read, `w` marks one that was written, and `x` says that the log cannot be believed.
#
#   uses.sh begin LIST   dates the files of LIST back, which also lifts them out of a warm cache.
#                        The caller then waits for the file clock to tick.
#   uses.sh span NAME    logs what was used since the last call, and starts a span
#   uses.sh end          logs the rest, and prints the log
# shellcheck disable=SC2016 # Inner shells expand these.
export dir="$OBSERVE_HOME/snapshots/uses" long_ago=197001030000

# Larger files would take too long to lift, so they always count as read.
export small='-size -2048'

mark() {
  true >"$dir/mark"
  until true >"$dir/tick" && [ -n "$(find "$dir/tick" -newer "$dir/mark")" ]; do
    [ -f "$dir/tick" ] || exit
  done
}

# `each TEST...` fails if a file has gone.
each() {
  xargs -0 sh -c "find \"\$@\" -prune -type f $*" sh <"$dir/list" || printf 'x\000'
}

back='$small -exec touch -a -c -t $long_ago {} +'
written='-cnewer "$dir/mark" -exec sh -c "printf \"w%s\\000\" \"\$@\"" sh {} +'
read='-anewer "$dir/old" -print0'

# Nobody else can know the names that the last two patterns match.
log_litter() {
  [ -z "$(find "$OBSERVE_ROOT" "$HOME" /tmp /var/tmp /dev/shm ${CARGO_TARGET_DIR:+"$CARGO_TARGET_DIR/tmp"} \
    \( -name node_modules -o -name __pycache__ -o -path "$HOME/.cargo" -o -path "$HOME/go" \
    -o -path "$HOME/.config/go/telemetry" \
    -o -path '/tmp/.tmp??????' -o -path '/tmp/tmp????????' \) -prune -o -cnewer "$dir/mark" \
    \( ! -type d -o -empty -links 2 ! -path /tmp ! -path /var/tmp ! -path '*/target/tmp' \) -print)" ] ||
    printf 'l\000'
}

log_products() {
  # shellcheck disable=SC2086 # These are patterns.
  [ -z "$(find $OBSERVE_PRODUCTS -maxdepth 1 -type f -anewer "$dir/old" -print \
    -exec touch -a -c -t $long_ago {} +)" ] || printf 'p\000'
}

exec 2>/dev/null </dev/null
case $1 in
  begin)
    [ ! -d "$dir" ] || rm -rf "$dir"
    mkdir -p "$dir" && ln -s "$2" "$dir/list" && touch -t 197001040000 "$dir/old" || exit
    each "$back" >"$dir/log"
    true >"$dir/mark"
    ;;
  span)
    {
      log_litter
      [ -z "${OBSERVE_PRODUCTS-}" ] || log_products
      each "\\( $written -o $read $back \\)"
      printf 's%s\000' "$2"
    } >>"$dir/log"
    mark
    ;;
  end)
    cat "$dir/log" || exit
    [ -z "${2-}" ] || log_litter
    each "\\( $written -o $read \\)"
    # A tree whose file system keeps no access times would show every file as unread.
    canary=$OBSERVE_ROOT/.git/HEAD
    touch -a -c -t $long_ago "$canary" && read -r _ <"$canary" &&
      [ -n "$(find "$canary" -anewer "$dir/old")" ] && rm -rf "$dir"
    ;;
esac

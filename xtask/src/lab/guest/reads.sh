# shellcheck shell=sh
# Which files of the list $watched have been read, by their access times. Most file systems keep at
# least the first access after a write. Paths in the list are whole, and end in a NUL.
# shellcheck disable=SC2016,SC2154 # Inner shells expand some of these, and the host sets $watched.
canary=$OBSERVE_REPORTS/canary

# Of a link, or a file that has gone, nothing can be told.
print_read() {
  xargs -0 sh -c 'for file; do
    if [ -f "$file" ] && [ ! -h "$file" ]; then find "$file" -anewer "$file" -print0; else printf "%s\000" "$file"; fi
  done' sh <"$watched"
}

# Prints those that set-up has read, and has them count as unread again.
begin_watch() {
  cp "$watched" "$OBSERVE_REPORTS/watched"
  print_read >"$OBSERVE_REPORTS/read"
  [ ! -s "$OBSERVE_REPORTS/read" ] || xargs -0 touch -a -c -h -t 197001030000 <"$OBSERVE_REPORTS/read"
  echo canary >"$canary"
  cat "$OBSERVE_REPORTS/read"
}

# Prints `canary` last if the file system keeps access times.
end_watch() {
  print_read
  touch -r "$OBSERVE_STAMP" "$canary" && cat "$canary" >/dev/null
  [ -z "$(find "$canary" -anewer "$canary")" ] || printf 'canary\000'
}

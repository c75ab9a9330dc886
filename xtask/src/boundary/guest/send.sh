# shellcheck shell=sh
# `send FILE...` prints each regular file's name, size and content. `find` can run `sh -c "$send"`.
# shellcheck disable=SC2016 # The inner shell expands these.
send='for file do
  [ -f "$file" ] && size=$(wc -c <"$file") || continue
  [ "$size" -le 268435456 ] || size=cut
  printf "%s\0%s\0" "$file" $size
  [ $size = cut ] || head -c $size <"$file"
done'
send() { sh -c "$send" sh "$@"; }
exec 2>/dev/null

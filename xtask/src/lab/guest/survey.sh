#!/bin/sh
# Lists the tree in three NUL-separated parts, each ended by a lone slash: every file, the files
# that changed since the stamp, and the directories that did.

stamp=.git/observe-stamp
[ -f $stamp ] || exit
if find $stamp -cnewer $stamp >/dev/null 2>&1; then newer=-cnewer; else newer=-newer; fi

chmod u+rwx .
find . -path ./.git -prune -o -name node_modules -prune -print0 -o ! -type d -print0 \
  -o ! -perm -700 -exec chmod u+rwx {} \; 2>/dev/null
for kind in '! -type d' '-type d'; do
  printf '/\0'
  # shellcheck disable=SC2086 # Several words.
  find . -path ./.git -prune -o -name node_modules -prune -o $kind $newer $stamp -print0 2>/dev/null
done
printf '/\0'

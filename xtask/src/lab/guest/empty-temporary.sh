#!/bin/sh
# Empties the temporary directory, except for what was there at boot: a toolchain may live in it.

set --
for entry in "$OBSERVE_TEMPORARY"/* "$OBSERVE_TEMPORARY"/.[!.]* "$OBSERVE_TEMPORARY"/..?*; do
  case $OBSERVE_AT_BOOT in
    *"|$entry|"*) ;;
    *) set -- "$@" "$entry" ;;
  esac
done
rm -rf -- "$@" 2>/dev/null || { chmod -R u+rwx -- "$@"; rm -rf -- "$@"; } 2>/dev/null

#!/bin/sh
# Applies the directory $switch from the inbox: `remove` lists what goes, `files.tar` is what comes,
# `written` lists that, and `empty` the directories of submodules that have no content here.
# shellcheck disable=SC2154 # The host sets $switch.

set -e
[ ! -s "$switch/remove" ] || xargs -0 rm -rf -- <"$switch/remove"
if [ -s "$switch/written" ]; then
  tar -xmof "$switch/files.tar"
  # Build tools trust times. These get the clock of the disk that holds the build output.
  true >"$OBSERVE_HOME/now"
  xargs -0 touch -h -c -r "$OBSERVE_HOME/now" -- <"$switch/written"
fi
[ ! -s "$switch/empty" ] || xargs -0 mkdir -p -- <"$switch/empty"
[ ! -s .git/observe-empty ] || xargs -0 mkdir -p -- <.git/observe-empty

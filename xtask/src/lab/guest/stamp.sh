#!/bin/sh
# Marks the tree as it is now, so that whatever changes later can be found.

true >.git/observe-stamp || exit
# File times are coarse: wait for the next tick, or a quick edit would look no newer.
until true >.git/observe-tick && [ -n "$(find .git/observe-tick -newer .git/observe-stamp)" ]; do
  [ -f .git/observe-tick ] || exit
done

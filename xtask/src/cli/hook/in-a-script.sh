# shellcheck shell=sh
# For a hook that somebody else keeps. The here-document gives the refs back to the lines after it.
refs=$(cat)
printf '%s\n' "$refs" | (@COMMAND@ "$@") || exit
exec <<REFS
$refs
REFS

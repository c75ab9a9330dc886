# shellcheck shell=sh
# Runs the CLI in "$@", with the prompt on stdin.
# The blank lines on stderr let the host notice a model that has gone silent.
(while sleep 1; do echo; done) </dev/null >&2 &
pulse=$!
"$@"
status=$?
kill "$pulse" 2>/dev/null
exit "$status"

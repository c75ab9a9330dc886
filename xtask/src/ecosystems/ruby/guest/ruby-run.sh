# shellcheck shell=sh
# Runs a command with our hook in every Ruby that it starts, in the project's bundle if there is one.
export RUBYLIB="${RUBYLIB:+$RUBYLIB:}$OBSERVE_FILES" RUBYOPT="${RUBYOPT:+$RUBYOPT }-robserve_hook"
case $1 in
# A binstub loads the bundle itself, and may have lost its mode.
*/*) exec ruby "$@" ;;
esac
[ -z "$OBSERVE_GEMFILE" ] || exec bundle exec "$@"
exec "$@"

#!/bin/sh
# Tests the commits being pushed, in a sandbox. `git push --no-verify` skips it once.
# xtask-observe hook: `hook install` rewrites this file, and `hook uninstall` removes it.

refs=$(cat)
pushed() { [ -z "$refs" ] || printf '%s\n' "$refs"; }

if [ -x "$0.before-observe" ]; then
  pushed | @PREVIOUS@ "$@" || exit
fi
pushed | grep -qv '^(delete) ' || exit 0

# Git's hook variables would point any other git that a child runs at this repository.
# shellcheck disable=SC2046
unset $(git rev-parse --local-env-vars)

observe() {
@OBSERVE@
}

pushed | observe "$@"
status=$?
case $status in 126 | 127)
  echo "push blocked: the hook's copy of the tool did not start. Run \`hook install\` again," \
    "or skip this check once with \`git push --no-verify\`." >&2 ;;
esac
exit $status

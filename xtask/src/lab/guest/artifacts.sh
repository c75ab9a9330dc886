# shellcheck shell=sh
# Sends the new files that explain a failure: by their directory, or by their kind.
# shellcheck disable=SC2154 # The host defines `send`.
find . -path ./.git -prune -o -name node_modules -prune -o -type f -newer "$OBSERVE_HOME/snapshots/stamp" \( \
  -path '*/test-results/*' -o -path '*/playwright-report/*' -o -path '*/screenshots/*' \
  -o -path '*/artifacts/*' -o -path '*/reports/*' -o -path '*/logs/*' -o -path '*/traces/*' \
  -o -name '*.log' -o -name '*.png' -o -name '*.jpg' -o -name '*.jpeg' -o -name '*.webm' \
  -o -name '*.har' -o -name '*.zip' -o -name '*.snap.new' -o -name '*.xml' \
  \) -exec sh -c "$send" sh {} +

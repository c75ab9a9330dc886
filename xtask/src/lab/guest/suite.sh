# shellcheck shell=sh
# Begins every script of a suite, after the host has set $OBSERVE_STATE.
# shellcheck disable=SC2153
export OBSERVE_FILES="$OBSERVE_INBOX/files" OBSERVE_REPORTS="$OBSERVE_STATE/reports"
export OBSERVE_STAMP="$OBSERVE_HOME/snapshots/stamp"
[ -d "$OBSERVE_REPORTS" ] || mkdir -p "$OBSERVE_REPORTS"

# `plant_decoys NAME...` puts programs on PATH that note that they were started, and fail.
plant_decoys() {
  mkdir "$OBSERVE_STATE/decoys"
  for name; do
    # shellcheck disable=SC2016 # The decoy expands it.
    printf '#!/bin/sh\ntrue >"$0.started"\nexit 127\n' >"$OBSERVE_STATE/decoys/$name"
    chmod +x "$OBSERVE_STATE/decoys/$name"
  done
  PATH="$PATH:$OBSERVE_STATE/decoys"
}

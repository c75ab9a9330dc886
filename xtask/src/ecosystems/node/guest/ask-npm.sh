# shellcheck shell=sh
# Prints the settings of npm, or else of pnpm, as JSON.
export npm_config_update_notifier=false npm_config_logs_max=0
npm config list --json || pnpm config list --json

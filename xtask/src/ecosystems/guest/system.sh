# shellcheck shell=sh
# `need PROGRAM PACKAGE`
need() {
    command -v "$1" >/dev/null && return
    echo "error: $1: command not found; install it, or for a microVM add \"$2\" to \`packages\` in [sandbox]" >&2
    exit 127
}

cores() {
    nproc 2>/dev/null || getconf _NPROCESSORS_ONLN
}

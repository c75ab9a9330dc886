# shellcheck shell=sh
export GOCACHE="$OBSERVE_STATE/go-build"
# The official image keeps modules in /go, where the warm cache would not find them.
if [ -n "${AI_SANDBOX_ACTIVE-}" ]; then
    export GOPATH="$HOME/go" PATH="$HOME/go/bin:$PATH"
    unset GOMODCACHE
fi

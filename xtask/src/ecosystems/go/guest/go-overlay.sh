# shellcheck shell=sh
# Sets $overlay to the flag that puts go-reads.go in package os, where this Go can take it. Every
# run has it, so that all share one build. parts.rs defines the functions that it calls.
find_overlay() {
    { read -r version && read -r root && read -r flags; } || return
    case $version in go1.[2-9][0-9]*) ;; *) return ;; esac
    harmless='-(mod|tags|buildvcs|p|count)=[^ ]*|-trimpath|-modcacherw| '
    [ -z "$(printf '%s\n' "$flags" | sed -E "s/$harmless//g")" ] || return
    replaced=$root/src/os/sticky_notbsd.go
    code=$(grep -v '^//' "$replaced" | tr -d '\n')
    [ "$code" = 'package osconst supportsCreateWithStickyBit = true' ] || return
    file=$OBSERVE_REPORTS/overlay.json
    printf '{"Replace": {"%s": "%s"}}' "$replaced" "$OBSERVE_FILES/go-reads.go" >"$file"
    build_as_tests -overlay="$file" os && echo "-overlay=$file"
}
# shellcheck disable=SC2034 # The host's script goes on from here.
overlay=$({ go_as_tests env GOVERSION GOROOT GOFLAGS | find_overlay; } 2>/dev/null)

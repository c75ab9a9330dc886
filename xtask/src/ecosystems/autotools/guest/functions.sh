# shellcheck shell=sh
# Git keeps no times, so make would remake committed files, with tools that may not be here. All
# get one time, except the change's own. Autotools' inputs would need the very same Automake.
settle_file_times() {
    git ls-files -z | xargs -0 touch -c -h -t 202001010000 --
    [ -z "${OBSERVE_BASE-}" ] ||
        git diff --name-only --relative -z "$OBSERVE_BASE" -- . ':!*.am' ':!*.ac' ':!*.m4' ':!configure.in' |
        xargs -0 touch -c -h -- "$OBSERVE_STATE/if-none"
    chmod +x configure
}

run_autoreconf() {
    need autoreconf automake
    autoreconf --force --install && return
    for script in autogen.sh bootstrap bootstrap.sh buildconf; do
        [ -f "$script" ] || continue
        chmod +x "$script"
        NOCONFIGURE=1 "./$script"
        return
    done
    return 1
}

# Many a Makefile has never been tried with several jobs.
parallel_make() {
    make -j "$(cores)" "$@" || make "$@"
}

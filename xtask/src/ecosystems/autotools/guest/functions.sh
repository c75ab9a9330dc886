# shellcheck shell=sh
# Git keeps no times, and make would ask for the very Automake that wrote these files.
touch_generated_files() {
    for generated in aclocal.m4 configure '*.h.in' '*.hin' Makefile.in; do
        find . -name "$generated" -type f -exec touch {} +
    done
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

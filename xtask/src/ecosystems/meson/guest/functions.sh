# shellcheck shell=sh
# Newer releases build test programs only on request, and older ones lack that target.
ninja_with_tests() {
    ninja -C "$1" || return
    ! grep -q meson-test-prereq "$1/build.ninja" || ninja -C "$1" meson-test-prereq
}

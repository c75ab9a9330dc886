#!/bin/sh
# Cargo starts rustdoc through this script, which makes a unit of each crate's doc tests.

crate='' previous='' is_test=''
for argument; do
    [ "$previous" != --crate-name ] || crate=$argument
    [ "$argument" != --test ] || is_test=y
    previous=$argument
done
if [ -n "$is_test" ]; then
    ! grep -qxF -- "doc $crate" "$OBSERVE_REPORTS/left-out" || exit 0
    sh "$OBSERVE_FILES/uses.sh" span "$CARGO_PKG_NAME doc $crate"
fi
# As Cargo does, this spares rustup's proxy.
[ -z "${RUSTUP_TOOLCHAIN-}" ] || [ ! -x "${CARGO%/*}/rustdoc" ] || exec "${CARGO%/*}/rustdoc" "$@"
exec rustdoc "$@"

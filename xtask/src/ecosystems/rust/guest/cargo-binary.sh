#!/bin/sh
# Cargo starts every test binary through this script. It says whose binary it is and how it ended,
# lists its tests, and narrows them to $OBSERVE_SHARD or to those in the file $OBSERVE_CHOSEN.
# With $OBSERVE_PRODUCTS, each binary is a unit.

binary=$1
case $binary in
*/rustdoctest*/* | */rust_out) exec "$@" ;;
esac
shift
target=${binary##*/}
owner="$CARGO_PKG_NAME ${target%-*}"
list=$OBSERVE_REPORTS/$target.list
chosen=${OBSERVE_CHOSEN-}
shard=${OBSERVE_SHARD-}
unset OBSERVE_CHOSEN OBSERVE_SHARD

# Keeps the names that are chosen, or that hash to this shard.
narrow() {
    LC_ALL=C awk -v owner="$owner" -v shard="$shard" -v chosen="$chosen" '
        BEGIN {
            split(shard, part, "/")
            for (i = 1; i < 256; i++) code[sprintf("%c", i)] = i
            if (chosen != "") while ((getline line < chosen) > 0) wanted[line] = 1
        }
        chosen != "" { if ((owner " " $0) in wanted) print; next }
        {
            hash = 0
            for (i = 1; i <= length($0); i++) hash = (hash * 31 + code[substr($0, i, 1)]) % 1000003
            if (hash % part[2] + 1 == part[1]) print
        }'
}

has_libtest() {
    ! grep -q 'harness *= *false' "$CARGO_MANIFEST_DIR/Cargo.toml" ||
        grep -q RUST_TEST_THREADS "$binary"
}

if [ -n "$chosen" ] && ! grep -qF -- "$owner " "$chosen"; then
    exit 0
fi

if [ -n "${OBSERVE_PRODUCTS-}" ]; then
    ! grep -qxF -- "$owner" "$OBSERVE_REPORTS/left-out" || exit 0
    sh "$OBSERVE_FILES/uses.sh" span "$CARGO_PKG_NAME $target"
    unset OBSERVE_PRODUCTS
fi

if ! has_libtest; then
    list=
    [ -z "$shard" ] || [ -n "$(echo "$owner" | narrow)" ] || exit 0
elif [ -z "$chosen$shard" ]; then
    { echo "$target" && "$binary" "$@" --list | sed -n 's/: test$//p;s/: benchmark$//p'; } >"$list"
else
    listed=$("$binary" "$@" --list) || exit
    names=$(printf '%s\n' "$listed" | sed -n 's/: test$//p;s/: benchmark$//p' | narrow)
    [ -n "$names" ] || exit 0
    printf '%s\n' "$target" "$names" >"$list"
    # The names replace the filters, which the list has applied already.
    is_value=
    for argument; do
        shift
        case $is_value$argument in
        --exact) ;;
        --skip | --test-threads | --logfile | --shuffle-seed | -Z) is_value=y && set -- "$@" "$argument" ;;
        -* | "y$argument") is_value= && set -- "$@" "$argument" ;;
        esac
    done
    set -f
    IFS='
'
    # shellcheck disable=SC2086 # One word for each name.
    set -- "$@" --exact $names
    unset IFS
fi

[ -z "$list" ] || echo "$list" >"$OBSERVE_REPORTS/begun"
[ -z "${OBSERVE_BY_HAND-}" ] || exec "$binary" "$@"
# For what chosen tests print as they pass. Another harness may lack the flag.
if [ -n "$chosen" ] && ! grep -q 'harness *= *false' "$CARGO_MANIFEST_DIR/Cargo.toml"; then
    case " $* " in
    *" --show-output "*) ;;
    *) set -- "$@" --show-output ;;
    esac
fi
echo "observe: starts $CARGO_PKG_NAME $target $CARGO_MANIFEST_DIR"
"$binary" "$@"
status=$?
case $status:$list:$* in
0:* | 101:* | *::* | *--test-threads*) ;;
*)
    # One at a time, libtest names each test before it starts.
    last=$("$binary" "$@" --test-threads=1 2>/dev/null | grep '^test ' | tail -n 1)
    printf '\nobserve: last was %s\n' "$last"
    ;;
esac
printf '\nobserve: ends %s %s\n' "$target" "$status"
exit "$status"

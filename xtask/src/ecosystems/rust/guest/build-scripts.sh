# shellcheck shell=sh
# Cargo does not track what a build script writes into the tree, and the next trial will not have
# it. So the record of such a run is dropped, and the script runs again. $packages are our own.
# shellcheck disable=SC2154 # The host sets $packages.
forget_build_scripts() (
  set +ef
  for package in $packages; do
    for ended in "$CARGO_TARGET_DIR"/*/build/"$package"-*/root-output \
      "$CARGO_TARGET_DIR"/*/*/build/"$package"-*/root-output \
      "$CARGO_TARGET_DIR"/*/build/"$package"/*/run/root-output \
      "$CARGO_TARGET_DIR"/*/*/build/"$package"/*/run/root-output; do
      run=${ended%/*}
      [ -f "$ended" ] || continue
      [ -n "$(find "$ended" -newer "$OBSERVE_STAMP")" ] || continue
      written=$(find "$OBSERVE_ROOT" -name .git -prune -o -type f ! -name Cargo.lock \
        -newer "$OBSERVE_STAMP" ! -newer "$ended" -print)
      # The second is where newer Cargos keep it.
      [ -z "$written" ] || rm -rf "${run%/build/*}/.fingerprint/${run##*/}" "${run%/run}/fingerprint"
    done
  done
  true
) 2>/dev/null
trap forget_build_scripts EXIT

# shellcheck shell=sh
# $target itself is a directory, since `target/` in a .gitignore would not match a link.
# shellcheck disable=SC2154 # The host sets $target.
if [ ! -e "$target" ]; then
  mkdir -p "$target" "$CARGO_TARGET_DIR/debug" "$CARGO_TARGET_DIR/release"
  ln -s "$CARGO_TARGET_DIR/debug" "$CARGO_TARGET_DIR/release" "$CARGO_TARGET_DIR/tmp" "$target"
fi

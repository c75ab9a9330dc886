#!/usr/bin/env bash
# The three AI CLIs, at the versions that the product pins, unpacked without their install scripts.
set -euo pipefail

# shellcheck source=scripts/common.sh
source "$(dirname "$0")/../common.sh"

pins="$(dirname "$0")/../../xtask/src/ai/pins.txt"
case "$(uname -m)" in
  aarch64 | arm64) arch=arm64 triple=aarch64-unknown-linux-musl ;;
  *) arch=x64 triple=x86_64-unknown-linux-musl ;;
esac

# unpack TOOL PROGRAM. The archive stays, for the test that serves it as a registry would.
unpack() {
  local dir="$TOOLS/ai/$1" package archive
  package=$(awk -v tool="$1" -v arch="$arch" '$1 == tool && $2 == arch { print $3 }' "$pins")
  if [[ "$(cat "$dir/pin" 2>/dev/null)" != "$package" ]]; then
    rm -rf "$dir"
    mkdir -p "$dir"
    archive=$(cd "$dir" && npm pack --silent --ignore-scripts "$package")
    mv "$dir/$archive" "$dir/package.tgz"
    tar -xzf "$dir/package.tgz" -C "$dir" --no-same-owner
    chmod -R a+rX "$dir"
    echo "$package" >"$dir/pin"
  fi
  test -x "$dir/package/$2"
  ln -sfn "$dir/package/$2" "$TOOLS/bin/$1"
}

apt_install iproute2 gh
command -v npm >/dev/null || apt_install npm
mkdir -p "$TOOLS/bin"
unpack claude claude
unpack codex "vendor/$triple/bin/codex"
unpack copilot copilot

#!/usr/bin/env bash
# What xtask/tests/real/runners needs, beyond Rust, Python with pip, and Node with npm.
# The runners for those, and uv, Poetry, pnpm and Yarn are installed by the product, in the guest.
set -euo pipefail

# shellcheck source=scripts/common.sh
source "$(dirname "$0")/../common.sh"
apt_install ruby ruby-dev ruby-rspec ruby-minitest ruby-test-unit rake bundler \
    cmake meson automake make gcc bats maven default-jdk-headless junit4 libsurefire-java \
    libmaven-compiler-plugin-java libmaven-resources-plugin-java

packages=()
command -v chromium >/dev/null || packages+=(chromium)
compgen -G '/usr/lib/postgresql/*/bin/initdb' >/dev/null || packages+=(postgresql)
if ((${#packages[@]})); then
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "${packages[@]}"
fi

mkdir -p "$TOOLS/bin"
if [ ! -x "$TOOLS/go/bin/go" ]; then
    micromamba create -q -y -p "$TOOLS/go" -c conda-forge 'go-nocgo=1.24'
fi
ln -sf "$TOOLS/go/bin/go" "$TOOLS/bin/go"

if ! command -v cargo-nextest >/dev/null; then
    cargo install --locked --root "$TOOLS" cargo-nextest@0.9.143
fi

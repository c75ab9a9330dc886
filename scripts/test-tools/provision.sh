#!/usr/bin/env bash
# Package managers for xtask/tests/real/provision. They stay off PATH, where other tests
# expect the product to install them.
set -euo pipefail

# shellcheck source=scripts/common.sh
source "$(dirname "$0")/../common.sh"
apt_install openssl iproute2 curl

dir=$TOOLS/provision
if [[ ! -x $dir/python/bin/poetry ]]; then
  python3 -m venv "$dir/python"
  "$dir/python/bin/pip" install --quiet uv==0.8.22 poetry==2.1.4
fi
if [[ ! -x $dir/node/node_modules/.bin/yarn ]]; then
  npm install --silent --prefix "$dir/node" pnpm@9.15.9 yarn@1.22.22
fi

#!/usr/bin/env bash
# What scripts/with-registry serves to the second tier: the Python image, and pytest for it.
set -euo pipefail

scripts=$(cd "$(dirname "$0")/.." && pwd)
# shellcheck source=scripts/common.sh
source "$scripts/common.sh"

apt_install busybox-static git openssl python3
"$scripts/build-image" python
if [[ ! -d $TOOLS/wheels ]]; then
  python3 -m pip download --quiet --only-binary :all: --python-version 3.11 \
    --dest "$TOOLS/wheels.part" pytest==8.3.5
  mv "$TOOLS/wheels.part" "$TOOLS/wheels"
fi

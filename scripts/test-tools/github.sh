#!/bin/bash
# gh, GitHub's Markdown renderer, an XML parser and the workflow linter.
set -euo pipefail

missing=()
for pair in gh:gh curl:curl cmark-gfm:cmark-gfm xmllint:libxml2-utils script:bsdutils unshare:util-linux \
  shellcheck:shellcheck; do
  command -v "${pair%%:*}" >/dev/null || missing+=("${pair#*:}")
done
if ((${#missing[@]})); then
  apt-get -o DPkg::Lock::Timeout=300 update -qq
  apt-get -o DPkg::Lock::Timeout=300 install -y -qq --no-install-recommends "${missing[@]}"
fi

mkdir -p "$TOOLS/bin"
if [ ! -x "$TOOLS/actionlint/bin/actionlint" ]; then
  micromamba create -y -q -p "$TOOLS/actionlint" -c conda-forge actionlint=1.7.12
fi
ln -sf "$TOOLS/actionlint/bin/actionlint" "$TOOLS/bin/"

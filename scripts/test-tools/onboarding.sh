#!/bin/bash
# The other programs that claim the pre-push hook, and the shells that we write completions for.
set -euo pipefail

missing=()
for name in git-lfs zsh fish; do
  command -v "$name" >/dev/null || missing+=("$name")
done
if ((${#missing[@]})); then
  apt-get -o DPkg::Lock::Timeout=300 update -qq
  apt-get -o DPkg::Lock::Timeout=300 install -y -qq --no-install-recommends "${missing[@]}"
fi

managers=$TOOLS/hook-managers
mkdir -p "$TOOLS/bin" "$managers"
if [ ! -x "$managers/python/bin/pre-commit" ]; then
  python3 -m venv "$managers/python"
  "$managers/python/bin/pip" install --quiet pre-commit==4.7.0 lefthook==2.2.2
fi
if [ ! -x "$managers/node_modules/.bin/husky" ]; then
  npm install --silent --prefix "$managers" husky@9.1.7
fi
ln -sf "$managers"/python/bin/{pre-commit,lefthook} "$managers/node_modules/.bin/husky" "$TOOLS/bin/"

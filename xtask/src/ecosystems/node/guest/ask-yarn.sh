# shellcheck shell=sh
# Prints Yarn's registry. Where there is only Corepack, it fetches a Yarn that is thrown away.
export COREPACK_ENABLE_DOWNLOAD_PROMPT=0 COREPACK_ENABLE_AUTO_PIN=0 COREPACK_DEFAULT_TO_LATEST=0

if command -v yarn >/dev/null; then
  yarn config get registry || yarn config get npmRegistryServer
else
  COREPACK_HOME=$PWD/corepack corepack yarn config get registry
fi

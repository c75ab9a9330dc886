# shellcheck shell=bash
# Sourced by the scripts that install or use the second tier's tools.

export TOOLS=${OBSERVE_TEST_TOOLS:-/tmp/observe-test-tools}
export OBSERVE_TEST_TOOLS=$TOOLS

# apt_install PACKAGE...: installs those that are missing, which needs root.
apt_install() {
  local package missing=()
  for package; do
    [[ $(dpkg-query -W -f '${Status}' "$package" 2>/dev/null) == *'ok installed' ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  apt_update
  DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "${missing[@]}"
}

# One unreachable source must not stop an install from the others.
apt_update() {
  apt-get update -qq || echo "apt-get update failed for some sources; going on" >&2
}

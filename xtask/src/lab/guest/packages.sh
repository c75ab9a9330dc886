# shellcheck shell=sh
# Installs system packages with the image's own apt or apk, and finds the files that this changed.
cd / || exit
export LC_ALL=C

sources() {
  cat /etc/apt/sources.list /etc/apt/sources.list.d/* /etc/apk/repositories 2>/dev/null |
    grep -v '^ *#'
  true
}

# Every file of the image, after the time of its last change.
list_files() {
  {
    find . -xdev \( -path ./proc -o -path ./sys -o -path ./dev -o -path ./run -o -path ./tmp \
      -o -path ./storage -o -path './observe*' -o -path ".$OBSERVE_ROOT" -o -path ".$OBSERVE_HOME" \) \
      -prune -o ! -type s ! -path . -exec stat -c '%Z %n' {} +
    # This one is in memory, yet services expect the directories that their packages made there.
    find ./run -xdev -mindepth 1 -type d -exec stat -c '%Z %n' {} +
  } | sort
}

install() {
  list_files >/tmp/before
  if command -v apk >/dev/null; then
    apk add --no-cache "$@"
  elif command -v apt-get >/dev/null; then
    set -- install -y --no-install-recommends "$@"
    apt_get update && apt_get "$@" && apt_get clean && find /var/lib/apt/lists -type f -delete
  else
    echo 'the image has neither apt nor apk'
    false
  fi
}

apt_get() {
  DEBIAN_FRONTEND=noninteractive apt-get -q -o Dpkg::Use-Pty=0 \
    ${SSL_CERT_FILE:+-o "Acquire::https::CaInfo=$SSL_CERT_FILE"} "$@"
}

# Prints an archive of what is new or changed. What is gone is listed in a file among those.
pack() {
  exec 2>/dev/null
  set -e
  list_files >/tmp/after
  for when in before after; do cut -d' ' -f2- /tmp/$when | sort >/tmp/$when-names; done
  comm -23 /tmp/before-names /tmp/after-names | tr '\n' '\0' >/run/observe-removed
  comm -13 /tmp/before /tmp/after | cut -d' ' -f2- | sort >/tmp/changed
  echo ./run/observe-removed >>/tmp/changed
  TAR_OPTIONS=--no-unquote tar -cf - --no-recursion --numeric-owner -T /tmp/changed
}

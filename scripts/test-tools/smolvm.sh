#!/usr/bin/env bash
# smolvm, two root file systems for its guests, and what scripts/with-kvm needs.
set -euo pipefail

scripts=$(cd "$(dirname "$0")/.." && pwd)
# shellcheck source=scripts/common.sh
source "$scripts/common.sh"

apt_install qemu-system-x86 busybox-static cpio kmod zstd unzip debootstrap

[[ -x $TOOLS/smolvm/bin/smolvm ]] || "$scripts/get-smolvm" "$TOOLS/smolvm"
ln -sfn "$TOOLS/smolvm/bin/smolvm" "$TOOLS/bin/smolvm"

# The archive that this machine's apt uses for Debian itself.
mirror() {
  # shellcheck disable=SC2016 # apt expands these.
  local list=(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian')
  [[ -n $("${list[@]}") ]] || apt_update >&2
  "${list[@]}" | sed -n 1p
}

# bootstrap NAME PACKAGES: the directory appears only once it is complete.
bootstrap() {
  local root=$TOOLS/$1
  [[ ! -d $root ]] || return 0
  rm -rf --one-file-system "$root.part"
  debootstrap --variant=minbase --include="$2" bookworm "$root.part" "$(mirror)" >"$root.log" ||
    { tail "$root.log" >&2 && return 1; }
  mv "$root.part" "$root"
}

# debootstrap cannot resolve Chromium's alternative dependencies, so the guest's own apt does.
add_browser() {
  local root=$TOOLS/guest-browser
  [[ ! -d $root ]] || return 0
  rm -rf --one-file-system "$root.part"
  cp -a "$TOOLS/guest" "$root.part"
  cp -L /etc/resolv.conf /etc/hosts "$root.part/etc/"
  printf '#!/bin/sh\nexit 101\n' | install /dev/stdin "$root.part/usr/sbin/policy-rc.d"
  DEBIAN_FRONTEND=noninteractive chroot "$root.part" sh -ec \
    'apt-get update -qq; apt-get install -qq -y --no-install-recommends chromium; apt-get clean' \
    >"$root.log" 2>&1 || { tail "$root.log" >&2 && return 1; }
  echo '127.0.0.1 localhost' >"$root.part/etc/hosts"
  mv "$root.part" "$root"
}

bootstrap guest python3,python3-pytest,git,curl,bash,ca-certificates
add_browser

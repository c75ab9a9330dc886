# shellcheck shell=sh
# How a microVM fills its own disk as it boots, from what the host mounts read-only, and how it
# hands files back. Owners do not survive on the host's disk, so they travel in an archive.
# shellcheck disable=SC2154 # The host's settings define these.
owned=.observe-owned.tar

unpack_packages() {
  tar -xpf "$packages/files.tar" --numeric-owner -C / &&
    (cd / && xargs -0 rm -rf -- </run/observe-removed) && rm /run/observe-removed
}

# The disk is mounted as the workspace. An overlay's upper directory can lie nowhere else, so the
# tree gets one directory of it.
disk=/observe-disk
divide_disk() {
  mkdir -p "$disk" "$OBSERVE_ROOT/tree" && mount --bind "$OBSERVE_ROOT" "$disk" &&
    mount --bind "$disk/tree" "$OBSERVE_ROOT" || return
  # smolvm mounts it without access times, which show what the tests read.
  mount -o remount,bind,strictatime "$OBSERVE_ROOT" || true
}

unpack_tree() {
  [ -f "$OBSERVE_INBOX/tree.tar" ] || return 0
  tar -xmof "$OBSERVE_INBOX/tree.tar" -C "$OBSERVE_ROOT" &&
    cp -R "$OBSERVE_INBOX/git" "$OBSERVE_ROOT/.git"
}

# With `redirect_dir`, a test can rename a directory of the cache.
layer() {
  set -- "$warm/$1" "$disk/$1" "$2"
  mkdir -p "$3" "$2/upper" "$2/work" &&
    mount -t overlay -o "lowerdir=$1,upperdir=$2/upper,workdir=$2/work,redirect_dir=on" overlay "$3"
}

lay_disk_over_warm_cache() {
  layer state "$OBSERVE_HOME" || return
  if [ -n "$overlays_tree" ]; then
    layer workspace "$OBSERVE_ROOT"
  else
    copy_out "$warm/workspace" "$OBSERVE_ROOT"
  fi || return
  [ ! -f "$OBSERVE_HOME/$owned" ] || tar -xpf "$OBSERVE_HOME/$owned" --numeric-owner -C /
}

# Logins stay in memory, since the disk is a file on the host.
fill_home() {
  for dir in ${secrets:+"$secrets"/home/.[!.]*}; do
    [ -d "$dir" ] || continue
    set -- "$HOME/${dir##*/}"
    mkdir -p "$1" && mount -t tmpfs -o mode=700 logins "$1" && cp -R "$dir/." "$1" || return
  done
  mkdir -p "$HOME" && cp -R "$OBSERVE_INBOX/seed/state/home/." "$HOME"
}

# Images leave this to the first boot.
name_the_machine() {
  [ -s /etc/machine-id ] || echo 0b5e27e00b5e27e00b5e27e00b5e27e0 >/etc/machine-id
}

# smolvm adds the held keys under an authority of its own, which the user's bundle lacks.
trust_the_interceptor() {
  set -- "$OBSERVE_INBOX/certificates.pem" /run/observe-certificates.pem
  [ -f "$1" ] || return 0
  cat "$1" "$interceptor" >"$2" && mount --bind "$2" "$1"
}

# `copy_out FROM TO`, with exact times, which build tools compare.
copy_out() {
  find "$1" \( -type s -o -type p -o -type b -o -type c \) -exec rm -f {} +
  if cp --version >/dev/null 2>&1; then
    cp -RP --preserve=mode,timestamps,links "$1/." "$2"
  else
    cp -a "$1/." "$2"
  fi || return
  [ "$(cd "$1" && find . | wc -l)" = "$(cd "$2" && find . | wc -l)" ] && return
  echo "some names in $1 differ only by case, which the host's disk cannot hold"
  false
}

hand_back_warm_cache() {
  (cd / && find ".$OBSERVE_ROOT" ".$OBSERVE_HOME" ! -type s \( ! -user 0 -o ! -group 0 \)) >/run/owned
  if [ -s /run/owned ]; then
    TAR_OPTIONS='--no-unquote --format=posix' \
      tar -C / -cf "$OBSERVE_HOME/$owned" --no-recursion --numeric-owner -T /run/owned || return
  fi
  copy_out "$OBSERVE_ROOT" "$out/workspace" && copy_out "$OBSERVE_HOME" "$out/state"
}

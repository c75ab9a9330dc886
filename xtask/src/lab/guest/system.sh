# shellcheck shell=sh
# In a microVM, tests are root and can write anywhere. So the image's directories get an overlay,
# with a layer for each step of set-up and a last one to throw away.
layers=/observe-disk/system

# `cover_system N` keeps what the first N steps wrote, and nothing later.
cover_system() {
  new=$layers/$(($1 + 1))
  if [ -d "$new" ] && [ ! -d "$layers/$(($1 + 2))" ] && [ "$(ls -A /)" = "$(cat "$layers/top-$1")" ] &&
    [ -z "$(find "$new/upper" -mindepth 2 -maxdepth 2)" ]; then
    return
  fi
  mkdir -p "$layers"
  [ ! -f "$layers/covered" ] || xargs -0 umount -l <"$layers/covered"
  for layer in "$layers"/[0-9]*; do
    [ ! -d "$layer" ] || [ "${layer##*/}" -le "$1" ] || rm -rf "$layer" "$layers/top-${layer##*/}"
  done
  [ -f "$layers/top-$1" ] || ls -A / >"$layers/top-$1"
  # shellcheck disable=SC2010 # One name a line, as in the file.
  ls -A / | grep -vxFf "$layers/top-$1" | while read -r name; do rm -rf "/${name:?}"; done

  mounts=$(cut -d' ' -f2 /proc/mounts | tr '\n' ' ')
  true >"$layers/covered"
  for dir in /*; do
    case "$dir: $mounts" in
      /dev:* | /proc:* | /sys:* | /run:* | /tmp:* | /storage:* | /secrets:* | /observe* | "$OBSERVE_HOME":* | *" $dir "*) ;;
      *) [ ! -d "$dir" ] || [ -L "$dir" ] || cover "$dir" "$1" ;;
    esac
  done
}

# `cover DIRECTORY N`
cover() {
  lower=$1 layer=0
  while [ $((layer += 1)) -le "$2" ]; do
    [ ! -d "$layers/$layer/upper$1" ] || lower=$layers/$layer/upper$1:$lower
  done
  mkdir -p "$new/upper$1" "$new/work$1" "$new/below$1"
  # An overlay hides what is mounted below its directory, such as resolv.conf, so that is put back.
  case " $mounts" in *" $1/"*) mount --rbind "$1" "$new/below$1" ;; esac
  mount -t overlay -o "lowerdir=$lower,upperdir=$new/upper$1,workdir=$new/work$1,redirect_dir=on" overlay "$1"
  printf '%s\000' "$1" >>"$layers/covered"
  for inner in $mounts; do
    case $inner in
      "$1"/*) inner=$(printf %b "$inner") && mount --bind "$new/below$inner" "$inner" ;;
    esac
  done
  case " $mounts" in *" $1/"*) umount -l "$new/below$1" ;; esac
}

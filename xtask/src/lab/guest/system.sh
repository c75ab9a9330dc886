# shellcheck shell=sh
# In a microVM, tests are root and can write anywhere. So the image's directories get an overlay,
# with a layer for each step of set-up and a last one to throw away.
layers=/observe-disk/system

system_directories() {
  for dir in /*; do
    case $dir in
      /dev | /proc | /sys | /run | /tmp | /storage | /secrets | /observe* | "$OBSERVE_ROOT" | "$OBSERVE_HOME") ;;
      *) [ ! -d "$dir" ] || [ -L "$dir" ] || echo "$dir" ;;
    esac
  done
}

# `cover_system N` keeps what the first N steps wrote, and nothing later.
cover_system() {
  mkdir -p "$layers"
  [ ! -f "$layers/covered" ] || while read -r dir; do umount -l "$dir"; done <"$layers/covered"
  for layer in "$layers"/[0-9]*; do
    [ ! -d "$layer" ] || [ "${layer##*/}" -le "$1" ] || rm -rf "$layer" "$layers/top-${layer##*/}"
  done
  [ -f "$layers/top-$1" ] || ls -A / >"$layers/top-$1"
  for entry in /* /.[!.]*; do
    [ ! -e "$entry" ] || grep -qxF -- "${entry#/}" "$layers/top-$1" || rm -rf "$entry"
  done

  cut -d' ' -f2 /proc/mounts >"$layers/mounts"
  system_directories | grep -vxFf "$layers/mounts" >"$layers/covered"
  new=$layers/$(($1 + 1))
  while read -r dir; do
    lower=$dir
    for layer in $(seq "$1"); do
      [ ! -d "$layers/$layer/upper$dir" ] || lower=$layers/$layer/upper$dir:$lower
    done
    mkdir -p "$new/upper$dir" "$new/work$dir" "$new/view$dir"
    mount -t overlay -o "lowerdir=$lower,upperdir=$new/upper$dir,workdir=$new/work$dir,redirect_dir=on" \
      overlay "$new/view$dir"
    # An overlay does not show what is mounted below its lower directory, such as resolv.conf.
    while read -r inner; do
      case $inner in
        "$dir"/*) inner=$(printf %b "$inner") && mount --bind "$inner" "$new/view$inner" ;;
      esac
    done <"$layers/mounts"
    mount --move "$new/view$dir" "$dir"
  done <"$layers/covered"
}

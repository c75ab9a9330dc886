# shellcheck shell=sh
# Cargo reruns a build script in its old OUT_DIR, where a file that it no longer writes would still
# be found. So that is emptied for each of our own scripts whose sources or inputs have changed, and
# for one that runs git, whose answers differ for each tree.
# $members is as in built-from.sh.
# shellcheck disable=SC2154 # The host sets $members and $workspace.
printf %s "$members" | while IFS='	' read -r package dir; do
  set +ef
  for ended in "$CARGO_TARGET_DIR"/*/build/"$package"-????????????????/root-output \
    "$CARGO_TARGET_DIR"/*/build/"$package"/*/run/root-output; do
    [ -f "$ended" ] || continue
    run=${ended%/*} build=${ended%/build/"$package"*}/build
    said=$(cat "$run/output" "$run/stdout" | sed -n 's/^cargo::*rerun-if-//p')
    newer=$(
      cd "$workspace" && cat "$build/$package"-????????????????/build_script_*.d \
        "$build/$package"/*/out/build_script_*.d | sed -n 's/:$//p' |
        while read -r source; do
          find "$source" -newer "$ended"
          ! grep -q '"git"' "$source" || find "$OBSERVE_ROOT/.git/HEAD" -newer "$ended"
        done
      cd "$dir" && echo "${said:-changed=.}" | sed -n 's/^changed=//p' | while read -r input; do
        find "$input" -name .git -prune -o -type f ! -name Cargo.lock -newer "$ended" -print
      done
    )
    [ -z "$newer" ] ||
      rm -rf "${run%/run}/out" "$ended" "${build%/*}/.fingerprint/${run##*/}" "${run%/run}/fingerprint"
  done
  true
done 2>/dev/null

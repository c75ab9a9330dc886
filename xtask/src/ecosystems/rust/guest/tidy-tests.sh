# shellcheck shell=sh
# Newer Cargos keep each test's executable under build/, which carries over whole. So what a test
# wrote beside its executable is removed here.
for record in "$CARGO_TARGET_DIR"/*/build/*/*/fingerprint/test-*.json; do
  unit=${record%/fingerprint/*}
  [ ! -f "$record" ] || for entry in "$unit"/* "$unit"/.[!.]* "$unit"/out/* "$unit"/out/.[!.]*; do
    case ${entry#"$unit"/} in
    fingerprint | out | out/*-"${unit##*/}" | out/*-"${unit##*/}".*) ;;
    *) if [ -e "$entry" ] || [ -h "$entry" ]; then rm -rf "$entry"; fi ;;
    esac
  done
done

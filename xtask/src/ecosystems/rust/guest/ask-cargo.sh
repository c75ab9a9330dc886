# shellcheck shell=sh
# Prints a line for each index in the cargo home: its kind, its folder and its config.json.
# First has cargo fetch the default index, and those named in $registries, if it has not yet.
# Where it cannot, a line `unreached URL` names that config.json.
export CARGO_NET_RETRY=0 CARGO_HTTP_TIMEOUT=10 RUSTUP_AUTO_INSTALL=0 GIT_TERMINAL_PROMPT=0

for registry in '' ${registries:-}; do
  cat >Cargo.toml <<MANIFEST
[package]
name = "probe"
version = "0.0.0"
[lib]
path = "lib.rs"
[workspace]
[dependencies]
libc = { version = "0.2"${registry:+, registry = \"$registry\"} }
MANIFEST
  # A registry need not have this crate: cargo reads config.json before it looks.
  cargo generate-lockfile --offline || cargo generate-lockfile
done >/dev/null 2>errors
# shellcheck disable=SC2016 # Cargo's own quotes.
sed -n 's|.*`\(http[^`]*/config\.json\)`.*|unreached \1|p' errors | sort -u

for index in "${CARGO_HOME:-$HOME/.cargo}"/registry/index/*; do
  if [ -d "$index/.git" ]; then
    echo "git ${index##*/} $(git --git-dir "$index/.git" show origin/HEAD:config.json | tr -d '\r\n')"
  elif [ -f "$index/config.json" ]; then
    echo "sparse ${index##*/} $(tr -d '\r\n' <"$index/config.json")"
  fi
done

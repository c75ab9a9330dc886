# shellcheck shell=sh
# `add_authorities BUNDLE...` adds the user's to the first of these that the image has. An image
# with none gets the first.
add_authorities() {
  for bundle in "$@" "$1"; do
    [ ! -f "$bundle" ] || break
  done
  mkdir -p "${bundle%/*}" && { echo && cat "$OBSERVE_INBOX/certificates.pem"; } >>"$bundle"
}

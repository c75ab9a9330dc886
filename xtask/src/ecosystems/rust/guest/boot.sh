# shellcheck shell=sh
export CARGO_HOME="$HOME/.cargo"
# rustup would try to download a pin such as `stable` that the official image, from any mirror,
# already satisfies.
case ${image-} in
  rust:* | */rust:*)
    RUSTUP_TOOLCHAIN=$(cd / && rustup default | cut -d' ' -f1)
    export RUSTUP_TOOLCHAIN
    ;;
esac

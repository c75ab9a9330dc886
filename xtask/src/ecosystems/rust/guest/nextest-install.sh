# shellcheck shell=sh
# Installs the newest nextest that the guest's Rust can build, unless the guest has one.
install_nextest() {
    cargo install --locked --root "$OBSERVE_STATE/cargo-tools" "cargo-nextest${1:+@$1}"
}

if ! cargo nextest --version >/dev/null 2>&1; then
    # From 1.75 on, cargo names that release itself when it refuses the latest.
    case $(rustc --version | cut -d. -f2) in
    6[45]) install_nextest 0.9.50 ;;
    6[6-9]) install_nextest 0.9.57 ;;
    7[0-4]) install_nextest 0.9.67 ;;
    *)
        install_nextest 2>&1 | tee "$OBSERVE_STATE/nextest.log"
        # shellcheck disable=SC2016 # Cargo's own quotes.
        older=$(sed -n 's/.*`cargo-nextest \([^`]*\)` supports rustc.*/\1/p' "$OBSERVE_STATE/nextest.log")
        [ -z "$older" ] || install_nextest "$older"
        cargo nextest --version
        ;;
    esac
fi

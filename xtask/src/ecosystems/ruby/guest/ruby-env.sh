# shellcheck shell=sh
# New gems go outside the tree, and those of the machine stay in sight.
case ${GEM_HOME-} in
"" | "$OBSERVE_STATE"/*) ;;
*) export GEM_PATH="$GEM_HOME:${GEM_PATH-}" ;;
esac
export GEM_HOME="$OBSERVE_STATE/observe-gems" PATH="$OBSERVE_STATE/observe-gems/bin:$PATH"
export BUNDLE_SILENCE_ROOT_WARNING=1 DISABLE_SPRING=1
# Set-up leaves this where it could not install the project's own bundle.
if [ -f "$OBSERVE_STATE/unbundled.sh" ]; then
    # shellcheck source=/dev/null
    . "$OBSERVE_STATE/unbundled.sh"
fi

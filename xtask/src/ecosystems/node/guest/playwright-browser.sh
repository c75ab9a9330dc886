# shellcheck shell=sh
# Once for each version of Playwright, unless the image brings Playwright's own browsers.
if [ -z "${PLAYWRIGHT_BROWSERS_PATH-}" ] && browser=$(command -v chromium || command -v chromium-browser); then
    version=$(node -p 'require("@playwright/test/package.json").version' 2>/dev/null)
    export PLAYWRIGHT_BROWSERS_PATH="$OBSERVE_STATE/browsers/$version"
    [ -d "$PLAYWRIGHT_BROWSERS_PATH" ] || node "$OBSERVE_FILES/playwright-browser.cjs" "$browser"
fi

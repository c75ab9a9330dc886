# shellcheck shell=sh
# `install_once COMMAND...` installs unless another suite of this workspace just did.
install_once() {
    # Not by cksum: Debian 12's dies of an illegal instruction on some virtual processors.
    fingerprint() {
        find . \( -name node_modules -o -name .git \) -prune -o -type f \( -name package.json \
            -o -name '*-lock.*' -o -name npm-shrinkwrap.json -o -name yarn.lock -o -name .npmrc \
            -o -name '.yarnrc*' -o -name pnpm-workspace.yaml -o -name '*.patch' -o -name '*.gyp' \
            -o -name '*.c' -o -name '*.cc' -o -name '*.cpp' -o -name '*.h' \) \
            -print0 | node -p 'const { readFileSync } = require("fs");
            const hash = require("crypto").createHash("sha256");
            for (const name of readFileSync(0, "latin1").split("\0").filter(Boolean).sort())
                hash.update(name + "\0").update(readFileSync(Buffer.from(name, "latin1")));
            hash.digest("hex")'
    }
    stamp=node_modules/.observe-installed
    [ ! -s "$stamp" ] || [ "$(cat "$stamp")" != "$(fingerprint)" ] || return 0
    rm -f "$stamp"
    "$@"
    mkdir -p node_modules
    fingerprint >"$stamp"
}

# `npm_install ci|install`. Old projects often have peer ranges that today's npm refuses.
npm_install() {
    npm "$@" || npm "$@" --legacy-peer-deps
}

# `need PROGRAM MAJOR PACKAGE` installs a package manager unless that version of it is here.
need() {
    case $(COREPACK_ENABLE_NETWORK=0 "$1" --version 2>/dev/null) in
    "$2".*) ;;
    *) (cd "$OBSERVE_STATE" && npm install --global --force --prefix "$OBSERVE_STATE/node-tools" "$3") ;;
    esac
    hash -r
}

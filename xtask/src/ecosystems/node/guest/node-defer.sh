# shellcheck shell=sh
# `defer DIR SCRIPT...` makes those scripts of a package do nothing until this shell ends.
# They are not removed, since node-gyp would then take the place of an install script.
defer() {
    manifest=$1/package.json
    shift
    mv "$manifest" "$manifest.observe-original"
    node -e 'const fs = require("fs"), [file, ...names] = process.argv.slice(1);
        const manifest = JSON.parse(fs.readFileSync(file + ".observe-original", "utf8").trim());
        for (const name of names) manifest.scripts[name] = "true";
        fs.writeFileSync(file, JSON.stringify(manifest, null, 2) + "\n")' "$manifest" "$@"
}

restore_manifests() {
    find "$OBSERVE_ROOT"/ \( -name node_modules -o -name .git \) -prune -o \
        -name package.json.observe-original -exec sh -c 'mv "$1" "${1%.*}"' sh {} \;
}
trap restore_manifests EXIT

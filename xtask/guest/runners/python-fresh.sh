# shellcheck shell=sh
# Python trusts a cached module whose source has the same size and the same second of change.
if [ -f "$OBSERVE_STATE/last-run" ]; then
    find "$OBSERVE_ROOT" \( -name .git -o -name node_modules \) -prune -o \
        -name '*.py' -newer "$OBSERVE_STATE/last-run" -exec sh -c '
        for file; do
            name=${file##*/}
            rm -f "${file%/*}/__pycache__/${name%.py}".*.pyc
        done' sh {} +
fi
touch "$OBSERVE_STATE/last-run"

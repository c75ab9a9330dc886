# shellcheck shell=sh
# Keeps the arguments that are files. Node refuses one that is not there, and searches everywhere
# if it is given none.
for file; do
    shift
    [ ! -f "$file" ] || set -- "$@" "./$file"
done
[ $# != 0 ] || exec node -e 'require(process.env.OBSERVE_FILES + "/events.cjs").end()'

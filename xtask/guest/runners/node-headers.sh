# shellcheck shell=sh
# node-gyp would download the headers that Node's own installation holds, from a host of its own.
if [ -n "${AI_SANDBOX_ACTIVE-}" ] && [ -z "${npm_config_nodedir-}" ]; then
    node_prefix=$(readlink -f "$(command -v node)")
    case $node_prefix in
    */bin/node) node_prefix=${node_prefix%/bin/node} ;;
    # A version manager's shim.
    *) node_prefix=$(node -p 'path.resolve(process.execPath, "../..")') ;;
    esac
    [ ! -f "$node_prefix/include/node/common.gypi" ] || export npm_config_nodedir="$node_prefix"
fi 2>/dev/null

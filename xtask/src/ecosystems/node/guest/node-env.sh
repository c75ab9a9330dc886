# shellcheck shell=sh
export npm_config_audit=false npm_config_fund=false npm_config_update_notifier=false HUSKY=0
export YARN_NODE_LINKER=node-modules YARN_ENABLE_TELEMETRY=0 PLAYWRIGHT_SKIP_BROWSER_DOWNLOAD=1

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

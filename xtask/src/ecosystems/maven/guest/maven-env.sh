# shellcheck shell=sh
# Java takes the home directory from the user database, not from HOME.
[ -z "${AI_SANDBOX_ACTIVE-}" ] || export MAVEN_OPTS="-Duser.home=$HOME ${MAVEN_OPTS-}"
[ ! -f "$OBSERVE_STATE/trusted.jks" ] ||
    export MAVEN_OPTS="-Djavax.net.ssl.trustStore=$OBSERVE_STATE/trusted.jks $MAVEN_OPTS"

# shellcheck shell=sh
# Downloads carry over between trees. What `mvn install` put among them must not.
# On the host that directory is the user's own.
if [ -n "${AI_SANDBOX_ACTIVE-}" ] && [ -d "$HOME/.m2/repository" ]; then
    # Maven notes after each file which repository it came from, and none for an installed one.
    find "$HOME/.m2/repository" -name _remote.repositories -exec grep -l '>=$' {} + |
        while IFS= read -r note; do rm -rf "${note%/*}"; done
fi

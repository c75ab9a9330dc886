# shellcheck shell=sh
# Gathers the log of each test that failed, after a line that names it, and exits with $status.
{
    find . -name '*.trs' -exec grep -lE '^:test-result: *(FAIL|ERROR|XPASS)' {} + | sed 's/trs$/log/'
    # Autotest keeps a directory only for a failed test.
    find . -path '*.dir/[0-9]*' -name '*.log' | grep -E '\.dir/[0-9]+/[^/]*$'
} | while IFS= read -r log; do
    printf '\nobserve-log %s\n' "${log#./}"
    cat "$log"
done >"$OBSERVE_REPORTS/logs"
# shellcheck disable=SC2154 # The lines before these set it.
exit "$status"

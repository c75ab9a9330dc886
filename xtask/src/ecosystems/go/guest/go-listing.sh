# shellcheck shell=sh
# Prints the log of reads and the graph of packages, for units.rs. The host defines `list_packages`.
cat "$OBSERVE_REPORTS/reads" || exit 0
sed 's/^/left\t/' "$OBSERVE_REPORTS/left-out"
find "$OBSERVE_ROOT" -name node_modules -prune -o -type l -print | sed 's/^/link\t/'

each() {
    kind=$1
    shift
    for field; do
        printf '{{range .%s}}{{"\\n"}}%s{{"\\t"}}{{.}}{{end}}' "$field" "$kind"
    done
}
# shellcheck disable=SC2016 # Go expands these.
list_packages -deps -test -f '{{if not .Standard}}package{{"\t"}}{{.ImportPath}}{{"\t"}}{{.Dir}}
{{- if not .DepOnly}}{{"\n"}}root{{end}}
{{- if or .Error .CgoFiles .SysoFiles .SwigFiles .SwigCXXFiles}}{{"\n"}}native{{end}}'"$(
    each import Imports
    each code GoFiles SFiles
    each file CgoFiles IgnoredGoFiles IgnoredOtherFiles HFiles EmbedFiles
    each test TestGoFiles XTestGoFiles TestEmbedFiles XTestEmbedFiles
)"'{{end}}' >"$OBSERVE_REPORTS/packages" || exit 0
cat "$OBSERVE_REPORTS/packages"

# The files that may open another, or start a program, behind the back of package os.
calls='(syscall|unix)\.(Open|Exec|ForkExec|StartProcess|(Raw|AllThreads)?Syscall)'
renamed='^(import)?[[:space:](]+[[:alnum:]_.]+ +"(syscall|golang.org/x/sys/unix)"'
lower='#include "[^"]*/|go:linkname .* (syscall|os)\.|^[[:space:]]*(SYSCALL|SVC|ECALL)'
# shellcheck disable=SC2016 # The inner shell expands these.
awk -F '\t' '
    $1 == "package" { dir = $3; is_wrapper = $2 ~ /^golang.org\/x\/sys\// }
    $1 == "code" && !is_wrapper && $2 !~ /^\// && !seen[dir "/" $2]++ { print dir "/" $2 }
' "$OBSERVE_REPORTS/packages" | tr '\n' '\000' |
    LC_ALL=C xargs -0 sh -c 'grep -lE "$0" /dev/null "$@" || [ $? = 1 ]' "$calls|$renamed|$lower" \
        >"$OBSERVE_REPORTS/raw" || exit 0
sed 's/^/raw\t/' "$OBSERVE_REPORTS/raw"
echo end

"""Shell scripts that print TAP or write JUnit XML: runners of which the tool knows nothing."""

from __future__ import annotations

from blueprint import Project, Test

from runners.common import LOG_VARIABLE, Files, Runner, indented, paragraphs, result_of

# The support functions have a prefix, since `read` is a builtin.
HARNESS = """\
set -u
. ./shop.sh
. ./report.sh

declare -A memory
failures=0

s_record() { [ -z "${LOG_VARIABLE:-}" ] || echo "$1 $2" >>"$LOG_VARIABLE"; }
s_note() { (($3 == $4)) || s_record "$1" "failed at $2 with $(($3))"; }
s_stop() { (($2 == 0)) || { s_record "$1" stopped; exit "$3"; }; }
path() { if [ "$1" = home ]; then echo "$HOME/$2.state"; else echo "$2.state"; fi; }

s_roll() {
  if (($2 == 0)); then s_record "$1" passed; else s_record "$1" "flakes $2"; fi
  echo $((RANDOM % 100 < $2))
}

s_read() {
  if [ "$1" = memory ]; then
    echo "${memory[$2]:-0}"
  else
    cat "$(path "$@")" 2>/dev/null || echo 0
  fi
}

s_fill() {
  if [ "$1" = memory ]; then
    : "${memory[$2]:=$3}"
  elif [ ! -e "$(path "$@")" ]; then
    echo "$3" >"$(path "$@")"
  fi
}

s_noise() {
  case $1 in
  time) echo "at $(date +%FT%T.%N)" ;;
  random) echo "order $RANDOM$RANDOM$RANDOM" ;;
  *) echo "wrong total" ;;
  esac
}

expect() {
  message="${BASH_SOURCE[1]}:${BASH_LINENO[0]}: got $1, wanted $2: $3"
  [ "$1" = "$2" ]
}

run() {
  if "$1"; then report_pass "$1"; else failures=$((failures + 1)); report_failure "$1"; fi
}

skip() { report_skip "$1"; }

report_start
for file in tests/*.sh; do . "$file"; done
report_end
[ "$failures" = 0 ]
""".replace("LOG_VARIABLE", LOG_VARIABLE)
TAP = """\
count=0
report_start() { echo "TAP version 13"; }
report_pass() { echo "ok $((++count)) - $1"; }
report_skip() { echo "ok $((++count)) - $1 # SKIP"; }
report_failure() {
  printf 'not ok %d - %s\\n  ---\\n  message: "%s"\\n  ...\\n' $((++count)) "$1" "$message"
}
report_end() { echo "1..$count"; }
"""
JUNIT = """\
testcase() {
  echo "<testcase classname='$(basename "$file" .sh)' name='$1'>$2</testcase>" >>report.xml
}
report_start() { echo "<testsuite name='shop'>" >report.xml; }
report_pass() { testcase "$1" ""; }
report_skip() { testcase "$1" "<skipped/>"; }
report_failure() { testcase "$1" "<failure message='$message'/>"; }
report_end() { echo "</testsuite>" >>report.xml; }
"""
SUITE = '[[suite]]\ntest = "bash run-tests.sh"\n'


class _Shell(Runner):
    command = ("bash", "run-tests.sh")
    comment = "#"
    application_path = "shop.sh"
    test_path = "tests/{}.sh"
    call = "$({})"
    assignment = "got=$(({}))"
    assertion = 'expect "$got" {wanted} "{noise}" || return'

    def support(self, function: str, *arguments: str) -> str:
        command = " ".join([f"s_{function}", *arguments])
        return f"$({command})" if function in ("read", "roll", "noise") else command

    def application(self, project: Project) -> str:
        functions = [
            [*self.comment_on(it), f"{name}() {{", f"  echo $(({result_of(it, project)}))", "}"]
            for name, it in project.functions.items()
        ]
        return paragraphs([f"{project.constant}=0"], *functions, [f"FLOOR=${project.constant}"])

    def test(self, test: Test) -> list[str]:
        start = f"skip {test.name}" if test.is_marked_skipped else f"run {test.name}"
        if test.switch:
            otherwise = f"else skip {test.name}; " if test.switch.effect == "skip" else ""
            start = f'if [ "$({test.switch.function})" = 0 ]; then {start}; {otherwise}fi'
        return [f"{test.name}() {{", *indented(self.body(test), "  "), "}", start]

    def test_file(self, tests: list[list[str]]) -> str:
        return paragraphs(*tests)


class Tap(_Shell):
    name = "tap"

    def fixed_files(self) -> Files:
        return {"run-tests.sh": HARNESS, "report.sh": TAP, ".cargo/observe.toml": SUITE}


class Junit(_Shell):
    name = "junit"

    def fixed_files(self) -> Files:
        return {
            "run-tests.sh": HARNESS,
            "report.sh": JUNIT,
            ".cargo/observe.toml": SUITE + 'junit = "report.xml"\n',
            ".gitignore": "report.xml\n",
        }

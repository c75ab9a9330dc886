"""go test."""

from __future__ import annotations

from pathlib import Path

from blueprint import Project, Test

from runners.common import LOG_VARIABLE, Files, Runner, indented, paragraphs, result_of

SUPPORT = """\
package shop

import (
	"fmt"
	"math/rand"
	"os"
	"strconv"
	"time"
)

var got int
var memory = map[string]int{}

func record(test, outcome string) {
	if name := os.Getenv("LOG_VARIABLE"); name != "" {
		log, _ := os.OpenFile(name, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
		defer log.Close()
		fmt.Fprintln(log, test, outcome)
	}
}

func note(test string, step, got, wanted int) {
	if got != wanted {
		record(test, fmt.Sprintf("failed at %d with %d", step, got))
	}
}

func stop(test string, when, status int) {
	if when != 0 {
		record(test, "stopped")
		os.Exit(status)
	}
}

func roll(test string, percent int) int {
	if percent == 0 {
		record(test, "passed")
	} else {
		record(test, fmt.Sprint("flakes ", percent))
	}
	if rand.Intn(100) < percent {
		return 1
	}
	return 0
}

func path(place, key string) string {
	if place == "home" {
		return os.Getenv("HOME") + "/" + key + ".state"
	}
	return key + ".state"
}

func read(place, key string) int {
	if place == "memory" {
		return memory[key]
	}
	text, _ := os.ReadFile(path(place, key))
	value, _ := strconv.Atoi(string(text))
	return value
}

func fill(place, key string, value int) {
	if place == "memory" {
		if _, isFull := memory[key]; !isFull {
			memory[key] = value
		}
	} else if _, err := os.Stat(path(place, key)); err != nil {
		os.WriteFile(path(place, key), []byte(strconv.Itoa(value)), 0o600)
	}
}

func noise(kind string) string {
	switch kind {
	case "time":
		return "at " + time.Now().Format(time.RFC3339Nano)
	case "random":
		return fmt.Sprintf("order %x", rand.Uint64())
	}
	return "wrong total"
}
""".replace("LOG_VARIABLE", LOG_VARIABLE)


class Go(Runner):
    name = "go"
    command = ("go", "test", "-count=1", "./...")
    comment = "//"
    application_path = "shop.go"
    test_path = "{}_test.go"
    call = "{}()"
    assignment = "got = {}"
    assertion = 'if got != {wanted} {{ t.Fatalf("got %d, wanted {wanted}: %s", got, {noise}) }}'

    def oracle_environment(self, tools: Path) -> dict[str, str]:
        # Each fresh HOME would otherwise compile the standard library again.
        return {"GOCACHE": str(tools / "cache")}

    def fixed_files(self) -> Files:
        return {"go.mod": "module example.invalid/shop\n\ngo 1.20\n", "support_test.go": SUPPORT}

    def application(self, project: Project) -> str:
        functions = [
            [
                *self.comment_on(function),
                f"func {name}() int {{",
                f"\treturn {result_of(function, project)}",
                "}",
            ]
            for name, function in project.functions.items()
        ]
        definition, use = f"const {project.constant} = 0", f"const FLOOR = {project.constant}"
        return paragraphs(["package shop"], [definition], *functions, [use])

    def test(self, test: Test) -> list[str]:
        body = self.body(test)
        if test.is_marked_skipped:
            body = ['t.Skip("later")', *body]
        elif test.switch and test.switch.effect == "skip":
            body = [f'if {test.switch.function}() != 0 {{ t.Skip("unsupported") }}', *body]
        elif test.switch:
            # Only a subtest can vanish at run time.
            subtest = ['t.Run("case", func(t *testing.T) {', *indented(body, "\t"), "})"]
            body = [f"if {test.switch.function}() == 0 {{", *indented(subtest, "\t"), "}"]
        return [f"func Test_{test.name}(t *testing.T) {{", *indented(body, "\t"), "}"]

    def test_file(self, tests: list[list[str]]) -> str:
        return paragraphs(["package shop"], ['import "testing"'], *tests)

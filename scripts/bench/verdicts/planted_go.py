"""The planted tests in Go, where a file may import only what it uses."""

from __future__ import annotations


def source(package: str, name: str, cause: str, curl_arguments: str) -> str:
    """A test file with one test, which fails for `cause`."""

    def unless_error(statement: str) -> str:
        return f"if {statement}; err != nil {{\n\t\tt.Fatal(err)\n\t}}"

    def failing_one_time_in(times: int) -> tuple[list[str], str]:
        draw = f"n, _ := rand.Int(rand.Reader, big.NewInt({times}))"
        check = f'if {draw}; n.Sign() == 0 {{\n\t\tt.Fatal("got 0")\n\t}}'
        return ["crypto/rand", "math/big"], check

    imports, body = {
        "wrong": ([], 'if got := len("abc"); got != 4 {\n\t\tt.Fatalf("got %d, want 4", got)\n\t}'),
        "coin": failing_one_time_in(2),
        "die": failing_one_time_in(6),
        "program": (["os/exec"], unless_error('err := exec.Command("fixture-maker").Run()')),
        "service": (["net"], unless_error('_, err := net.Dial("tcp", "127.0.0.1:PORT")')),
        "host": (
            ["os/exec"],
            f'if out, err := exec.Command("curl", {curl_arguments}).CombinedOutput(); err != nil '
            '{\n\t\tt.Fatalf("%v: %s", err, out)\n\t}',
        ),
    }[cause]
    lines = "".join(f'\t"{path}"\n' for path in [*imports, "testing"])
    test = f"func Test_{name}(t *testing.T) {{\n\t{body}\n}}\n"
    return f"package {package}\n\nimport (\n{lines})\n\n{test}"

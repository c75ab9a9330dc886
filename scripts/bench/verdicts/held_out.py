"""The held-out half. Whoever works on the verdict rules must not read this file.

The edits are model-written and the cases model-labelled, without running the tool on them.
"""

from __future__ import annotations

import extra_kinds
from model import Deliberate, Edit, Project, Release

# Each names every test, for the checks in `extra_kinds`.
CARGO_TEST = "cargo test --no-fail-fast"
PYTEST = "PYTHONPATH=src:. python -m pytest -v"
GO_TEST = "go test -v -count=1 ./..."

PICO_ARGS = Project(
    name="pico-args",
    version="0.5.0",
    language="rust",
    half="held-out",
    style="rust",
    test_command=CARGO_TEST,
    tests=("tests",),
    new_test="tests/{}.rs",
    changelog="CHANGELOG.md",
    bugs=(
        Edit("src/lib.rs", ".position(|v| v == key)", ".rposition(|v| v == key)"),
        Edit("src/lib.rs", "if s.starts_with('-') {", "if s.ends_with('-') {"),
    ),
    decoys=(
        Edit("src/lib.rs", "let mut values = Vec::new();", "let mut values = vec![];"),
        Edit("src/lib.rs", "value: value.to_string(),", "value: value.to_owned(),"),
        Edit("tests/tests.rs", "s.to_string().into()", "OsString::from(s)"),
    ),
    syntax_error=Edit("src/lib.rs", "Ok(None) => break,", "None => break,"),
    wrong_test=Edit("tests/tests.rs", 'to_vec(&["-5"])', 'to_vec(&["5"])'),
    deliberate=Deliberate(
        Edit("src/lib.rs", "the '{}' option must be set", "missing required option '{}'"),
        "Reword the message of `Error::MissingOption` for options with a single key",
    ),
    releases=(
        Release("0.3.4", "0.4.0", ("src/lib.rs",)),
        # It also turns off a default feature, whose tests then do not run. Those are not scored.
        Release("0.4.2", "0.5.0", ("src/lib.rs",), test="opt_free_from_fn"),
    ),
)

XMLPARSER = Project(
    name="xmlparser",
    version="0.13.6",
    language="rust",
    half="held-out",
    style="rust",
    test_command=CARGO_TEST,
    tests=("tests",),
    new_test="tests/{}.rs",
    changelog="CHANGELOG.md",
    bugs=(
        Edit("src/stream.rs", "text[..end].chars().rev()", "text[..end].chars()"),
        Edit("src/xmlchar.rs", "b' ' | b'\\t' | b'\\n' | b'\\r'", "b' ' | b'\\t' | b'\\n'"),
    ),
    decoys=(
        Edit("src/stream.rs", "match self.chars().nth(0) {", "match self.chars().next() {"),
        Edit("src/lib.rs", "c != quote_c && c != '<'", "c != '<' && c != quote_c"),
        Edit("tests/integration/api.rs", "::std::mem::size_of", "std::mem::size_of"),
    ),
    syntax_error=Edit("src/stream.rs", "let mut row = 1;", "let row = 1;"),
    wrong_test=Edit("tests/integration/comments.rs", '"<head>", 0..13', '"<head>", 0..12'),
    deliberate=Deliberate(
        Edit(
            "src/lib.rs",
            "        if text.as_str().ends_with('-') {\n"
            "            return Err(StreamError::InvalidCommentEnd);\n"
            "        }\n\n",
            "",
        ),
        "Allow comments that end with a dash, like `<!--a--->`",
    ),
)

SQLPARSE = Project(
    name="sqlparse",
    version="0.5.3",
    language="python",
    half="held-out",
    style="unittest",
    test_command=PYTEST,
    tests=("tests",),
    new_test="tests/test_{}.py",
    changelog="CHANGELOG",
    bugs=(
        Edit("sqlparse/utils.py", """('"', "'", '`')""", """('"', "'")"""),
        Edit("sqlparse/filters/tokens.py", "inner[:self.width]", "inner[:self.width - 1]"),
    ),
    decoys=(
        Edit("sqlparse/cli.py", "''.join(f.readlines())", "f.read()"),
        Edit("sqlparse/filters/tokens.py", """value[:2] == "''\"""", """value.startswith("''")"""),
        Edit("tests/test_cli.py", '["--help", ]', '["--help"]'),
    ),
    syntax_error=Edit("sqlparse/utils.py", "from collections import deque", "import deque"),
    wrong_test=Edit("tests/test_format.py", "keyword_case='capitalize'", "keyword_case='lower'"),
    deliberate=Deliberate(
        Edit("sqlparse/formatter.py", "'truncate_char', '[...]'", "'truncate_char', '...'"),
        "Truncated strings end in a plain ellipsis by default (truncate_char)",
    ),
    releases=(
        Release("0.4.3", "0.4.4", ("sqlparse/keywords.py", "sqlparse/lexer.py")),
        Release(
            "0.5.0",
            "0.5.1",
            ("sqlparse/keywords.py", "sqlparse/engine/grouping.py", "sqlparse/sql.py"),
        ),
    ),
)

ISODATE = Project(
    name="isodate",
    version="0.7.2",
    language="python",
    half="held-out",
    style="unittest",
    test_command=PYTEST,
    tests=("tests",),
    new_test="tests/test_{}.py",
    changelog="CHANGES.txt",
    bugs=(
        Edit("src/isodate/isoduration.py", "ret = Duration(0) - ret", "ret = Duration(0) + ret"),
        Edit("src/isodate/isostrf.py", "tdt.isoweekday()", "tdt.weekday()"),
    ),
    decoys=(
        Edit("src/isodate/isotzinfo.py", '((seconds < 0) and "-") or "+"', '"+-"[seconds < 0]'),
        Edit("src/isodate/isodatetime.py", 'split("T")', 'split(sep="T")'),
        Edit("tests/test_pickle.py", "assert len(failed) == 0,", "assert not failed,"),
    ),
    syntax_error=Edit("src/isodate/isotzinfo.py", "    if hours > 99:", "     if hours > 99:"),
    wrong_test=Edit("tests/test_strf.py", "46, 69178)", "46, 69187)"),
    deliberate=Deliberate(
        Edit(
            "src/isodate/isotzinfo.py",
            '    if tzinfo.utcoffset(dt) == ZERO and tzinfo.dst(dt) == ZERO:\n        return "Z"\n',
            "",
        ),
        "tz_isoformat writes UTC as a numeric offset, like datetime.isoformat does",
    ),
)

OBJECT_PATH = Project(
    name="object-path",
    version="0.11.8",
    language="javascript",
    half="held-out",
    style="mocha",
    test_command="npm test -- --reporter tap",
    tests=("test.js",),
    new_test="test-{}.js",
    changelog="CHANGELOG.md",
    bugs=(
        Edit("index.js", "arr.splice(at, 0, value)", "arr.splice(at, 1, value)"),
        Edit("index.js", "obj.splice(currentPath, 1)", "obj.splice(currentPath)"),
    ),
    decoys=(
        Edit("index.js", "intKey.toString() === key", "String(intKey) === key"),
        Edit("index.js", "at = ~~at", "at = at | 0"),
        Edit("test.js", "require('./index.js')", "require('./')"),
    ),
    syntax_error=Edit("index.js", "mod.create = factory", "mod.create = createFactory"),
    wrong_test=Edit("test.js", "objectPath.get(obj, 'b.d.0')", "objectPath.get(obj, 'b.d.1')"),
    deliberate=Deliberate(
        Edit("index.js", "objectPath.set(obj, path, 0)", "objectPath.set(obj, path, null)"),
        "`empty()` resets numbers to null, since zero is a meaningful value",
    ),
    # The script would miss a planted test, and the rest are packages that it never runs.
    preparation=(
        Edit("package.json", '"mocha test.js"', '"mocha test*.js"'),
        Edit("package.json", '    "@mariocasciaro/benchpress": "^0.1.3",\n', ""),
        Edit("package.json", '    "coveralls": "^3.1.1",\n', ""),
        Edit("package.json", ',\n    "mocha-lcov-reporter": "^1.3.0",\n    "nyc": "^15.1.0"', ""),
    ),
)

MERGE_SCHEMAS = Project(
    name="@fastify/merge-json-schemas",
    version="0.2.1",
    language="javascript",
    half="held-out",
    style="node:test",
    test_command="node --test --test-reporter tap",
    tests=("test",),
    new_test="test/{}.test.js",
    changelog="CHANGELOG.md",
    bugs=(
        Edit("lib/resolvers.js", "(a * b) / gcd(a, b)", "(a * b) * gcd(a, b)"),
        Edit("index.js", "maxItems: resolvers.minNumber", "maxItems: resolvers.maxNumber"),
    ),
    decoys=(
        Edit("lib/resolvers.js", "!union.includes(value)", "union.indexOf(value) === -1"),
        Edit("index.js", "temp.push([...x, y])", "temp.push(x.concat([y]))"),
        Edit("test/id.test.js", "require('../index')", "require('..')"),
    ),
    syntax_error=Edit("lib/resolvers.js", "require('./errors')", "require('./error')"),
    wrong_test=Edit("test/min-items.test.js", "minItems: 43 }\n", "minItems: 34 }\n"),
    deliberate=Deliberate(
        Edit("index.js", "nullable: resolvers.booleanAnd", "nullable: resolvers.booleanOr"),
        "A merged schema is now nullable if any of its sources is",
    ),
    # Linters, coverage and type checks are hundreds of packages that no test needs.
    preparation=(
        Edit("package.json", " && npm run test:types", ""),
        Edit("package.json", "c8 --100 node", "node"),
        Edit(
            "package.json",
            '    "@fastify/pre-commit": "^2.1.0",\n    "c8": "^10.1.3",\n'
            '    "eslint": "^9.17.0",\n    "neostandard": "^0.12.0",\n    "tsd": "^0.31.2"\n',
            "",
        ),
    ),
)

# The Go projects' versions are those of Debian 12's packages.
GO_VERSION = Project(
    name="hashicorp/go-version",
    version="1.3.0-1",
    language="go",
    half="held-out",
    style="go",
    package="version",
    test_command=GO_TEST,
    tests=("constraint_test.go", "version_collection_test.go", "version_test.go"),
    new_test="{}_test.go",
    changelog="CHANGELOG.md",
    bugs=(
        Edit("constraint.go", "i < c.si-1; i++", "i < c.si-2; i++"),
        Edit("version.go", "return v.Compare(o) <= 0", "return v.Compare(o) < 0"),
    ),
    decoys=(
        Edit("version.go", "i < biggestLen; i = i + 1", "i < biggestLen; i++"),
        Edit("constraint.go", "return Constraints(result), nil", "return result, nil"),
        Edit("version_collection_test.go", '"bad: %#v"', '"wrong order: %#v"'),
    ),
    syntax_error=Edit("version.go", "segmentSlice[i] = int(v)", "segmentSlice[i] = v"),
    wrong_test=Edit("constraint_test.go", '{">= 1.2, < 1.0", 2,', '{">= 1.2 < 1.0", 2,'),
    deliberate=Deliberate(
        Edit("constraint.go", 'strings.Join(csStr, ",")', 'strings.Join(csStr, " and ")'),
        'Constraints.String joins its parts with "and" rather than a comma',
    ),
)

GO_UNITS = Project(
    name="docker/go-units",
    version="0.4.0-4",
    language="go",
    half="held-out",
    style="go",
    package="units",
    test_command=GO_TEST,
    tests=("duration_test.go", "size_test.go", "ulimit_test.go"),
    new_test="{}_test.go",
    changelog="CHANGELOG.md",
    bugs=(
        Edit("size.go", "for size >= base &&", "for size > base &&"),
        Edit("ulimit.go", "u.Name, u.Soft, u.Hard)", "u.Name, u.Hard, u.Soft)"),
    ),
    decoys=(
        Edit("size.go", "size = size / base", "size /= base"),
        Edit("duration.go", "hours < 24*7*2", "hours < 24*14"),
        Edit("size_test.go", "HumanSize(float64(3.42*GB))", "HumanSize(3.42*GB)"),
    ),
    syntax_error=Edit("duration.go", '\t"fmt"\n', '\t"fmt"\n\t"math"\n'),
    wrong_test=Edit("size_test.go", "BytesSize(2*MiB)", "BytesSize(2*MB)"),
    deliberate=Deliberate(
        Edit("size.go", "HumanSizeWithPrecision(size, 4)", "HumanSizeWithPrecision(size, 3)"),
        "Round HumanSize to three significant digits",
    ),
    # This release predates modules.
    preparation=(Edit("go.mod", "", "module units\n\ngo 1.13\n"),),
)

# The order decides who gets which planted test. The rarest flakes go to the quickest suites.
PROJECTS = (
    *(GO_VERSION, PICO_ARGS, MERGE_SCHEMAS, ISODATE),
    *(SQLPARSE, OBJECT_PATH, GO_UNITS, XMLPARSER),
)

EXTRA_CASES = (
    extra_kinds.vanished_tests(
        XMLPARSER, Edit("Cargo.toml", 'edition = "2018"\n', 'edition = "2018"\nautotests = false\n')
    ),
    extra_kinds.vanished_tests(
        ISODATE,
        Edit("src/isodate/__init__.py", "import parse_tzinfo, tz_isoformat", "import tz_isoformat"),
        Edit(
            "tests/test_pickle.py",
            "import isodate\n",
            "import pytest\n\nimport isodate\n\npytestmark = pytest.mark.skipif(\n"
            '    not hasattr(isodate, "parse_tzinfo"), reason="needs time zones"\n)\n',
        ),
    ),
    extra_kinds.vanished_tests(
        OBJECT_PATH, Edit("test.js", "describe('insert',", "describe.only('insert',")
    ),
    extra_kinds.vanished_tests(GO_UNITS, Edit("ulimit_test.go", "", "//go:build linx\n\n")),
    extra_kinds.regression_beside_feature(
        SQLPARSE,
        Edit("sqlparse/formatter.py", "if truncate_strings <= 1:", "if truncate_strings < -1:"),
        Edit("sqlparse/formatter.py", "'lower', 'capitalize']", "'lower', 'capitalize', 'title']"),
        "The keyword_case option now also accepts 'title'",
    ),
    extra_kinds.regression_beside_feature(
        GO_VERSION,
        Edit("version.go", "return v.Compare(o) >= 0", "return v.Compare(o) > 0"),
        Edit("constraint.go", '\t\t"!=":', '\t\t"==": constraintEqual,\n\t\t"!=":'),
        "Constraints now accept == to compare a version for equality",
    ),
    extra_kinds.regression_beside_feature(
        MERGE_SCHEMAS,
        Edit("lib/resolvers.js", "if (intersection.length === 1)", "if (intersection.length >= 1)"),
        Edit("index.js", "  $id: ", "  $comment: resolvers.skip,\n  $id: "),
        "The $comment keyword is now dropped from the merged schema instead of throwing",
    ),
    extra_kinds.changed_failure(
        GO_UNITS,
        Edit("ulimit.go", '"%s=%d:%d"', '"%s=%d-%d"'),
        Edit("ulimit.go", "u.Name, u.Soft, u.Hard)", "u.Name, u.Soft, u.Soft)"),
        ("nofile=512-1024", "nofile=512-512"),
    ),
    extra_kinds.changed_failure(
        SQLPARSE,
        Edit("sqlparse/filters/tokens.py", "inner[:self.width]", "inner[:self.width + 1]"),
        Edit("sqlparse/filters/tokens.py", "self.char, quote))", "self.chars, quote))"),
        ("AssertionError", "AttributeError"),
    ),
    extra_kinds.moved_failure(
        PICO_ARGS, PICO_ARGS.bugs[1], ("tests/tests.rs", "tests/arguments.rs")
    ),
    extra_kinds.moved_failure(
        ISODATE, ISODATE.bugs[0], ("tests/test_duration.py", "tests/periods/test_duration.py")
    ),
    extra_kinds.deleted_test(
        PICO_ARGS,
        Edit(
            "tests/tests.rs",
            "#[test]\nfn no_args() {\n    let _ = Arguments::from_vec(to_vec(&[]));\n}\n\n",
            "",
        ),
    ),
    extra_kinds.renamed_test(
        GO_VERSION, Edit("version_collection_test.go", "TestCollection(", "TestSortOrder(")
    ),
    extra_kinds.renamed_test(
        OBJECT_PATH, Edit("test.js", "describe('coalesce',", "describe('first defined value',")
    ),
)

"""The published projects, and the edits that plant each kind of fault in them."""

from __future__ import annotations

from model import Deliberate, Edit, Project, Release

CARGO_TEST = "cargo test --no-fail-fast"
PYTEST = "PYTHONPATH=src:. python -m pytest -q"

STRSIM = Project(
    name="strsim",
    version="0.11.1",
    language="rust",
    half="development",
    style="rust",
    test_command=CARGO_TEST,
    tests=("tests",),
    new_test="tests/{}.rs",
    changelog="CHANGELOG.md",
    bugs=(
        Edit("src/lib.rs", "transpositions /= 2;", "transpositions /= 3;"),
        Edit("src/lib.rs", "prev_two_distances[j - 1] + 1", "prev_two_distances[j - 1] + 2"),
    ),
    decoys=(
        Edit("src/lib.rs", "j * width + i", "i + width * j"),
        Edit("src/lib.rs", "HashMap::with_capacity(64)", "HashMap::with_capacity(32)"),
        Edit("tests/lib.rs", 'panic!("{:?}", why)', 'panic!("unexpected: {:?}", why)'),
    ),
    syntax_error=Edit("src/lib.rs", "let mut result = b_len;", "let mut result = b_length;"),
    # An inline test module, in the same file as the code.
    wrong_test=Edit(
        "src/lib.rs", 'assert_eq!(0, levenshtein("", ""));', 'assert_eq!(1, levenshtein("", ""));'
    ),
    deliberate=Deliberate(
        Edit("src/lib.rs", "sim + 0.1 * prefix_length", "sim + 0.125 * prefix_length"),
        "jaro_winkler now scales the common prefix by 0.125 instead of 0.1",
    ),
)

INFLECTION_CODE = "inflection/__init__.py"
INFLECTION = Project(
    name="inflection",
    version="0.5.1",
    language="python",
    half="development",
    style="unittest",
    test_command=PYTEST,
    tests=("test_inflection.py",),
    new_test="test_{}.py",
    changelog="CHANGES.rst",
    bugs=(
        Edit(INFLECTION_CODE, "in (11, 12, 13)", "in (11, 12)"),
        Edit(INFLECTION_CODE, "return pluralize(underscore(word))", "return underscore(word)"),
    ),
    decoys=(
        Edit(
            INFLECTION_CODE,
            '"{}{}".format(number, ordinal(number))',
            "str(number) + ordinal(number)",
        ),
        Edit(INFLECTION_CODE, "word.replace('_', '-')", "'-'.join(word.split('_'))"),
        Edit(
            "test_inflection.py",
            "human == inflection.humanize(underscore)",
            "inflection.humanize(underscore) == human",
        ),
    ),
    syntax_error=Edit(INFLECTION_CODE, "    if separator:", "    if separator"),
    wrong_test=Edit(
        "test_inflection.py", "inflection.dasherize(input) ==", "inflection.underscore(input) =="
    ),
    deliberate=Deliberate(
        Edit(INFLECTION_CODE, '    word = re.sub(r"_id$", "", word)\n', ""),
        "humanize() no longer strips a trailing _id",
    ),
)

CACHETOOLS_CODE = "src/cachetools/__init__.py"
CACHETOOLS = Project(
    name="cachetools",
    version="5.5.2",
    language="python",
    half="development",
    style="unittest",
    test_command=PYTEST,
    tests=("tests",),
    new_test="tests/test_{}.py",
    changelog="CHANGELOG.rst",
    bugs=(
        Edit("src/cachetools/keys.py", "    key += tuple(type(v) for v in args)\n", ""),
        Edit(CACHETOOLS_CODE, "self.__counter.most_common(1)", "self.__counter.most_common()[-1:]"),
    ),
    decoys=(
        Edit(CACHETOOLS_CODE, "self.__data = dict()", "self.__data = {}"),
        Edit("src/cachetools/keys.py", "        return {}", "        return dict()"),
        Edit("tests/test_lru.py", "LRUCache(maxsize=2)", "LRUCache(2)"),
    ),
    syntax_error=Edit("src/cachetools/keys.py", "    if kwargs:", "    if kwargs"),
    wrong_test=Edit(
        "tests/test_lru.py", "self.assertNotIn(3, cache)", "self.assertNotIn(2, cache)"
    ),
    deliberate=Deliberate(
        Edit("src/cachetools/func.py", "LRUCache(128), 128", "LRUCache(256), 256"),
        "A bare @lru_cache now holds 256 entries instead of 128",
    ),
    releases=(Release("5.5.2", "6.0.0", ()),),
)

URL_JOIN_CODE = "lib/url-join.js"
URL_JOIN = Project(
    name="url-join",
    version="4.0.0",
    language="javascript",
    half="development",
    style="mocha",
    test_command="npm test",
    tests=("test",),
    new_test="test/{}.js",
    changelog="CHANGELOG.md",
    bugs=(
        Edit(URL_JOIN_CODE, "if (i > 0) {", "if (i > 1) {"),
        Edit(URL_JOIN_CODE, "parts.join('&')", "parts.join('?')"),
    ),
    decoys=(
        Edit(URL_JOIN_CODE, "[].slice.call(arguments)", "Array.from(arguments)"),
        Edit(URL_JOIN_CODE, "first + strArray[0]", "first.concat(strArray[0])"),
        Edit("test/tests.js", "var assert =", "const assert ="),
    ),
    syntax_error=Edit(URL_JOIN_CODE, "resultArray.push(component);", "resultArray.push(component;"),
    wrong_test=Edit("test/tests.js", "'foo/bar', '?test=123')", "'foo/baz', '?test=123')"),
    deliberate=Deliberate(
        Edit(
            URL_JOIN_CODE,
            "throw new TypeError('Url must be a string. Received ' + component);",
            "continue;",
        ),
        "Parts that are not strings are now skipped instead of throwing a TypeError",
    ),
    releases=(Release("3.0.0", "4.0.0", (URL_JOIN_CODE,)),),
)

SEMVER = Project(
    name="semver",
    version="1.0.23",
    language="rust",
    half="development",
    style="rust",
    test_command=CARGO_TEST,
    tests=("tests",),
    new_test="tests/test_{}.rs",
    changelog="CHANGELOG.md",
    bugs=(
        Edit("src/eval.rs", "return ver.minor > minor;", "return ver.minor < minor;"),
        Edit("src/eval.rs", "    ver.pre == cmp.pre\n", "    ver.pre >= cmp.pre\n"),
    ),
    decoys=(
        Edit("src/eval.rs", "return ver.major < cmp.major;", "return cmp.major > ver.major;"),
        Edit("src/error.rs", "Copy, Clone, Eq, PartialEq", "Clone, Copy, PartialEq, Eq"),
        Edit(
            "tests/test_version.rs",
            "fn test_eq() {",
            "fn test_eq() {\n    // Build metadata counts.",
        ),
    ),
    syntax_error=Edit("src/eval.rs", "if ver.pre.is_empty() {", "if ver.pre.empty() {"),
    wrong_test=Edit("tests/test_version.rs", 'version_err("1.2");', 'version_err("1");'),
    deliberate=Deliberate(
        Edit(
            "src/error.rs", "empty string, expected a semver version", "a version cannot be empty"
        ),
        'The error for an empty version now reads "a version cannot be empty"',
    ),
    releases=(Release("1.0.16", "1.0.17", ("src/parse.rs", "src/error.rs")),),
    # As in its repository. Publishing turns this off, and a planted test would not be found.
    preparation=(Edit("Cargo.toml", "autotests = false", "autotests = true"),),
)

XMLTODICT_CODE = "xmltodict.py"
XMLTODICT = Project(
    name="xmltodict",
    version="0.14.2",
    language="python",
    half="development",
    style="unittest",
    test_command=PYTEST,
    tests=("tests",),
    new_test="tests/test_{}.py",
    changelog="CHANGELOG.md",
    bugs=(
        Edit(XMLTODICT_CODE, "item[key] = [value, data]", "item[key] = [data, value]"),
        Edit(XMLTODICT_CODE, "if pretty and depth:", "if pretty:"),
    ),
    decoys=(
        Edit(XMLTODICT_CODE, "if i == -1:", "if i < 0:"),
        Edit(XMLTODICT_CODE, "attrs[0::2]", "attrs[::2]"),
        Edit("tests/test_xmltodict.py", "xml = '<a>data</a>'", 'xml = "<a>data</a>"'),
    ),
    syntax_error=Edit(XMLTODICT_CODE, "def characters(self, data):", "def characters(self, data)"),
    wrong_test=Edit(
        "tests/test_xmltodict.py", "{'a': {'#text': 'data'}}", "{'a': {'text': 'data'}}"
    ),
    deliberate=Deliberate(
        Edit(XMLTODICT_CODE, "'true' if v else 'false'", "'1' if v else '0'"),
        "unparse() now writes booleans as 1 and 0 instead of true and false",
    ),
    releases=(Release("1.0.1", "1.0.2", (XMLTODICT_CODE,)),),
)

HPACK = Project(
    name="hpack.js",
    version="2.1.6",
    language="javascript",
    half="development",
    style="mocha",
    test_command="npm test",
    tests=("test",),
    new_test="test/{}-test.js",
    changelog="CHANGELOG.md",
    bugs=(
        Edit("lib/hpack/decoder.js", "res += max;", "res += max - 1;"),
        Edit("lib/hpack/encoder.js", "this.word |= bit;", "this.word &= bit;"),
    ),
    decoys=(
        Edit("lib/hpack/utils.js", "c >>> 8", "c >> 8"),
        Edit("lib/hpack/decoder.js", "Math.max(0, bits - 8)", "Math.max(bits - 8, 0)"),
        Edit("test/encoder-test.js", "typeof num === 'number'", "'number' === typeof num"),
    ),
    syntax_error=Edit("lib/hpack/encoder.js", "leftLen -= avail;", "leftLen -= ;"),
    wrong_test=Edit("test/encoder-test.js", "0b11101010", "0b11101011"),
    deliberate=Deliberate(
        Edit(
            "lib/hpack/decoder.js",
            "  assert(word + 1 === (1 << bits), 'Final sequence is not EOS');\n",
            "",
        ),
        "decodeStr now accepts Huffman padding that is not EOS instead of throwing",
    ),
)

FASTIFY_ERROR = Project(
    name="@fastify/error",
    version="4.2.0",
    language="javascript",
    half="development",
    style="node:test",
    test_command="node --test",
    tests=("test",),
    new_test="test/{}.test.js",
    changelog="CHANGELOG.md",
    bugs=(
        Edit("index.js", "format(message, ...args)", "format(message, ...args.slice(0, 2))"),
        Edit("index.js", "args.pop().cause", "args.pop()"),
    ),
    decoys=(
        Edit("index.js", "lastElement = args.length - 1", "lastElement = -1 + args.length"),
        Edit(
            "index.js",
            "!statusCode && (statusCode = undefined)",
            "if (!statusCode) statusCode = undefined",
        ),
        Edit("test/index.test.js", "require('..')", "require('../index')"),
    ),
    syntax_error=Edit("index.js", "code.toUpperCase()", "code.toUpperCase("),
    wrong_test=Edit("test/index.test.js", "'hey alice')", "'hey bob')"),
    deliberate=Deliberate(
        Edit("index.js", "statusCode = 500,", "statusCode = 400,"),
        "The default statusCode is now 400 instead of 500",
    ),
    # The linters are hundreds of packages that `npm test` never runs.
    preparation=(
        Edit("package.json", '    "eslint": "^9.17.0",\n', ""),
        Edit("package.json", '    "neostandard": "^0.12.0",\n', ""),
    ),
)

PROJECTS = (STRSIM, INFLECTION, CACHETOOLS, URL_JOIN, SEMVER, XMLTODICT, HPACK, FASTIFY_ERROR)

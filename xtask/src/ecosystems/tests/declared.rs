//! The commands that a project's workflows, tox, nox, Makefile and scripts give.

use super::{CARGO, File, Files, SETUP_PY, TEST_PY, UNITTEST, try_suites};
use crate::ecosystems::Suite;

const CI: &str = ".github/workflows/ci.yml";
const PYTHON: [File; 2] = [SETUP_PY, TEST_PY];
const GUESS: &str = "python -m pytest";

fn suites(project: Files, more: Files) -> Vec<Suite> {
    try_suites(&[project, more].concat(), "", &[]).unwrap()
}

/// Each suite's build and command.
fn lines(project: Files, more: Files) -> Vec<String> {
    let line = |it: &Suite| it.build_lines.replace('\n', " && ") + &it.line;
    suites(project, more).iter().map(line).collect()
}

fn workflow(job: &str) -> String {
    format!("on: [pull_request]\njobs:\n  test: {{ runs-on: ubuntu-latest, {job} }}\n")
}

fn running(scripts: &[&str]) -> String {
    let steps: Vec<_> = scripts.iter().map(|script| format!("{{ run: {script:?} }}")).collect();
    workflow(&format!("steps: [{}]", steps.join(", ")))
}

#[test]
fn a_workflow_gives_the_command_less_what_only_reports() {
    for (script, expected) in [
        ("pytest --doctest-modules --cov a --cov-report=xml:$OUT", "pytest --doctest-modules"),
        ("coverage run --source a -m pytest -W error", "python -m pytest -W error"),
        ("python3.12 -Im pip list\npython3 -b -m coverage run -m pytest", "python -b -m pytest"),
        ("uv run --locked --group test pytest -m 'not slow'", "pytest -m 'not slow'"),
        ("export A=b FORCE_COLOR=1\n.venv/bin/pytest", "A=b pytest"),
        ("if true; then\n pytest -k x\nfi", GUESS),
        ("pytest $FLAGS", GUESS),
        ("pytest -k ${{ inputs.only }}", GUESS),
        ("cd other && pytest -k x", GUESS),
        ("pytest -k x 2>&1 | tee log", "pytest -k x"),
        ("pytest -k x | grep passed", GUESS),
    ] {
        assert_eq!(lines(&PYTHON, &[(CI, &running(&[script]))]), [expected], "{script}");
    }
    let saved = format!("\u{feff}{}", running(&["pytest -k x"]).replace('\n', "\r\n"));
    assert_eq!(lines(&PYTHON, &[(CI, &saved)]), ["pytest -k x"]);
}

#[test]
fn only_what_runs_on_an_ordinary_machine_counts() {
    let step = "steps: [{ run: 'pytest -k x' }]";
    for job in [
        format!("services: {{ db: {{ image: db }} }}, {step}"),
        format!("continue-on-error: true, {step}"),
        format!("strategy: {{ matrix: {{ os: [windows-latest] }} }}, {step}"),
        "steps: [{ run: 'pytest -k x', if: \"runner.os == 'Windows'\" }]".into(),
    ] {
        assert_eq!(lines(&PYTHON, &[(CI, &workflow(&job))]), [GUESS], "{job}");
    }
    let on_tags = running(&["pytest -k x"]).replace("[pull_request]", "{ push: { tags: [v1] } }");
    assert_eq!(lines(&PYTHON, &[(CI, &on_tags)]), [GUESS]);
    let matrix = "strategy: { matrix: { os: [ubuntu, macos], db: [sqlite] } }, \
        env: { DB: '${{ matrix.db }}', KEY: '${{ secrets.KEY }}' }, steps: [{ \
        if: \"matrix.os != 'macos' && !matrix.extra\", run: \"pytest ${{ matrix.more || '-s' }}\" }]";
    assert_eq!(lines(&PYTHON, &[(CI, &workflow(matrix))]), ["DB=sqlite pytest -s"]);
}

#[test]
fn a_project_below_the_top_takes_the_steps_that_run_there() {
    let project = [("api/setup.py", ""), ("api/test_a.py", TEST_PY.1)];
    let job = "defaults: { run: { working-directory: ./api } }, steps: [{ run: 'pytest -s' }]";
    assert_eq!(lines(&project, &[(CI, &workflow(job))]), ["pytest -s"]);
    assert_eq!(lines(&project, &[(CI, &running(&["pytest -s"]))]), [GUESS]);
}

#[test]
fn tests_that_ci_divides_are_all_run() {
    let parts = running(&["pytest tests/a", "pytest -q tests/a/", "pytest tests/b"]);
    assert_eq!(lines(&PYTHON, &[(CI, &parts)]), ["pytest tests/a", "pytest tests/b"]);
}

#[test]
fn a_step_is_followed_into_make_and_scripts_and_the_rest_is_named() {
    let makefile = "test: lint\n\tpython gen.py\n\t./scripts/test\n\t@echo done\nlint:\n\tflake8\n";
    let script = "#!/bin/sh\nset -e\nexec pytest -s \"$@\"\n";
    let files = [("Makefile", makefile), ("scripts/test", script), ("gen.py", "")];
    for more in [vec![], vec![(CI, &*running(&["make test"]))]] {
        let files = [&files[..], &more].concat();
        assert_eq!(lines(&PYTHON, &files), ["python gen.py && pytest -s"]);
        assert_eq!(suites(&PYTHON, &files)[0].omitted, ["flake8"]);
    }
}

/// What the guest is told to install.
fn needs(more: Files) -> String {
    let script = suites(&PYTHON, more).remove(0).setup.remove(0).script;
    script[script.rfind(" '{").unwrap()..].trim_matches([' ', '\'', ')', '\n']).replace('"', "")
}

#[test]
fn tox_gives_the_command_and_each_python_its_dependencies() {
    let ini = "[tox]\nenvlist =\n  py{310,311}-dj{42,52}\n  py312-dj{60,main}, lint\n\
        [base]\ndeps = six ; python_version > '3'\n\
        [testenv]\nsetenv =\n  MODE = {env:MODE:test}\nextras = a, b\n\
        deps =\n  {[base]deps}\n  # old\n  dj52: dj<6\n  dj{60,main}: dj>=6\n  !py310: new\n\
        commands =\n  coverage erase\n  {envpython} -m pytest \\\n    --basetemp={envtmpdir} {posargs:-s}\n\
        [testenv:lint]\ncommands = flake8\n";
    for text in [ini.to_owned(), ini.replace('\n', "\r\n")] {
        assert_eq!(lines(&PYTHON, &[("tox.ini", &text)]), ["MODE=test python -m pytest -s"]);
        let needs = needs(&[("tox.ini", &text)]);
        let lists: Vec<_> = needs.split("six ; python_version").skip(1).collect();
        let has = |python, part| lists[python as usize].contains(part);
        assert!(
            needs.contains("10:[") && needs.contains("11:[") && needs.contains("12:["),
            "{needs}"
        );
        assert!(has(0, "dj<6,.[a],.[b]") && has(1, "dj<6,new") && has(2, "dj>=6,new"), "{needs}");
    }
    let toml = "[tool.tox]\nenv_list = ['3.12']\n[tool.tox.env_run_base]\ndependency_groups = ['t']\n\
        commands = [['pytest', '-W error', { replace = 'posargs', default = ['-s'], extend = true }]]";
    assert_eq!(lines(&PYTHON, &[("pyproject.toml", toml)]), ["pytest '-W error' -s"]);
    assert_eq!(needs(&[("pyproject.toml", toml)]), "{7:[--group t]}");
}

#[test]
fn ci_chooses_among_tox_s_environments() {
    let ini = "[tox]\nenvlist = py\n[testenv]\ncommands = pytest -k all\n\
        [testenv:unit]\ndeps = own\ncommands = pytest -k unit\n[testenv:lint]\ncommands = pytest -k lint";
    let ci = running(&["pip install tox -r ci.txt", "tox -e lint", "python -m tox run -e unit"]);
    let files = [("tox.ini", ini), (CI, &ci)];
    assert_eq!(lines(&PYTHON, &files), ["pytest -k unit"]);
    assert_eq!(needs(&files), "{7:[-r ci.txt,tox,own]}");
    assert!(suites(&PYTHON, &files)[0].setup[0].sharing.as_ref().unwrap().reads("ci.txt"));
}

#[test]
fn nox_gives_the_calls_that_its_test_session_always_makes() {
    let noxfile = r#"
@nox.session
def lint(session):
    session.run("pytest", "-k", "lint")

@nox.session(python=["3.12"])
def tests(s):
    """Not s.run("pytest", "-k", "docs")."""
    s.install("-e", ".[test]", f"dj=={version}")  # s.install("no")
    if s.python == "3.8":
        s.run("pytest", "-k", "old")
    s.run(
        "pytest", '-W', "error",
        *(s.posargs or ["-s"]),
        env={"A": "b c"},
    )
"#;
    assert_eq!(lines(&PYTHON, &[("noxfile.py", noxfile)]), ["A='b c' pytest -W error -s"]);
    assert_eq!(needs(&[("noxfile.py", noxfile)]), "{7:[-e .[test]]}");
}

#[test]
fn django_is_found_by_its_scripts() {
    let manage = "import django\nos.environ.setdefault('DJANGO_SETTINGS_MODULE', 'site.conf')";
    let project = [("requirements.txt", ""), ("web/manage.py", manage)];
    assert_eq!(lines(&project, &[("web/a/tests.py", UNITTEST)]), ["python web/manage.py test web"]);
    assert_eq!(lines(&project, &[TEST_PY]), ["python -m pytest '--ds=site.conf'"]);
    let ini = "[testenv]\ncommands = coverage run ./runtests.py --parallel 2 --testrunner xml";
    let own = suites(&PYTHON, &[("tox.ini", ini), ("runtests.py", manage)]).remove(0);
    let script = own.runner.script(crate::ecosystems::Selection::All);
    assert!(script.ends_with("python -m observe_script ./runtests.py 2>&1"), "{script}");
}

#[test]
fn cargo_runs_as_users_build_it_and_as_widely_as_ci_does() {
    let cargo = |scripts: &[&str]| lines(&[CARGO], &[(CI, &running(scripts))]);
    let all = "cargo test --workspace --all-features";
    assert_eq!(cargo(&["cargo test -v --all-features"]), [all]);
    let each =
        ["cargo test --no-default-features", "cargo test --all-features", "cargo test --lib"];
    let bare = "cargo test --workspace --no-default-features";
    assert_eq!(cargo(&each), ["cargo test --workspace", all, bare]);
    let parts = ["cargo test -p a", "cargo test -p a -F b", "cargo test -- --ignored"];
    assert_eq!(cargo(&parts), ["cargo test --workspace", parts[1], parts[2]]);
    assert_eq!(
        cargo(&["cargo test -- --test-threads 1"]),
        ["cargo test --workspace -- --test-threads 1"]
    );
    for other in ["cargo +nightly test -F a", "cargo test -F a --target x"] {
        assert_eq!(cargo(&[other]), ["cargo test --workspace"], "{other}");
    }
    let nightly = workflow("steps: [{ uses: a/rust@nightly }, { run: cargo test -F a }]");
    assert_eq!(lines(&[CARGO], &[(CI, &nightly)]), ["cargo test --workspace"]);
}

#[test]
fn go_keeps_its_tags() {
    let makefile = "test:\n\tgo test -v -tags a -coverprofile=c.out ./...\n";
    let project = [("go.mod", ""), ("a_test.go", "")];
    assert_eq!(lines(&project, &[("Makefile", makefile)]), ["go test -tags a ./..."]);
}

#[test]
fn a_script_is_judged_by_what_it_runs() {
    let package = r#"{"scripts": {"test": "pnpm run \"/^test:/\"", "posttest": "npx -y npm@10 audit && rm -r out && mocha p",
        "test:format": "mocha f", "test:types": "tsd", "test:unit": "cd x && eslint ."}}"#;
    assert_eq!(lines(&[("package.json", package)], &[]), ["mocha f", "tsd", "mocha p"]);
    assert_eq!(
        suites(&[("package.json", package)], &[])[0].omitted,
        ["eslint .", "npx -y npm@10 audit", "rm -r out"]
    );
}

#[test]
fn a_lint_script_loses_only_the_programs_that_we_do_not_know() {
    let package =
        r#"{"scripts": {"test": "npm run lint && jest", "lint": "rare . && mocha && node a.js"}}"#;
    assert_eq!(lines(&[("package.json", package)], &[]), ["mocha", "node a.js && jest"]);
    assert_eq!(suites(&[("package.json", package)], &[])[0].omitted, ["rare ."]);
}

#[test]
fn ci_adds_its_type_check_to_a_package_and_says_whether_to_build() {
    let package = r#"{"name": "a", "main": "dist/a.js", "scripts": {"test": "jest",
        "build": "tsc", "check": "tsc --noEmit", "slow": "jest slow", "lint": "x"}}"#;
    let project = [("package.json", package), ("a.test.js", "require('a')")];
    let ci = running(&["npm run lint", "npm run check", "npm test", "npm run slow"]);
    assert_eq!(lines(&project, &[(CI, &ci)])[0], "jest");
    let found = suites(&project, &[(CI, &ci)]);
    assert!(found[1].line == "tsc --noEmit" && found[1].is_optional && found.len() == 2);
    assert_eq!(found[0].omitted, ["jest slow"]);
    let ci = running(&["npm run build", "npm test"]);
    assert!(lines(&project[..1], &[(CI, &ci)])[0].contains("run --silent build"));
}

#[test]
fn every_other_test_command_is_run_or_named() {
    let omitted = |ci: &str| suites(&PYTHON, &[(CI, ci)]).remove(0).omitted;
    assert_eq!(omitted(&running(&["pytest -s", "pytest $MORE"])), ["pytest $MORE"]);
    assert_eq!(
        omitted(&workflow("services: { db: {} }, steps: [{ run: pytest db }]")),
        ["pytest db"]
    );
    let many = running(
        &["a", "b", "c", "d", "e"].map(|it| format!("pytest {it}")).each_ref().map(|it| &**it),
    );
    assert_eq!(omitted(&many), ["pytest e"]);

    let matrix = workflow(
        "strategy: { matrix: { mode: [a, b], v: [1, 2] } }, steps: [{ run: pytest, \
         env: { MODE: '${{ matrix.mode }}', UNUSED: '${{ matrix.v }}' } }]",
    );
    let modes = lines(&PYTHON, &[(CI, &matrix), ("a.py", "os.environ['MODE']")]);
    assert_eq!(modes, ["MODE=b UNUSED=2 pytest", "MODE=a UNUSED=2 pytest"]);

    let ini = "[tox]\nenvlist = py311, it, loud\n[testenv]\ncommands = pytest\n\
        [testenv:it]\ncommands = pytest it\n[testenv:loud]\nignore_outcome = True\ncommands = pytest -W error";
    assert_eq!(lines(&PYTHON, &[("tox.ini", ini)]), ["pytest", "pytest it"]);

    let makefile = ("Makefile", "test:\n\tgo test ./...\n\tcd tests && go test -tags a ./...\n");
    let project = [("go.mod", ""), ("a_test.go", ""), ("tests/go.mod", "")];
    assert_eq!(suites(&project, &[makefile])[1].dir, "tests");
}

#[test]
fn earlier_steps_of_a_job_give_variables_and_generated_code() {
    let ci = running(&["echo \"KEY=a b\" >> $GITHUB_ENV", "python gen.py", "pytest"]);
    let found = lines(&PYTHON, &[(CI, &ci), ("gen.py", "")]);
    assert_eq!(found, ["KEY='a b' python gen.py || true && KEY='a b' pytest"]);
}

#[test]
fn make_runs_beside_loose_tests_if_it_has_more() {
    let with = |recipe: &str| {
        lines(&[("test_a.py", UNITTEST)], &[("Makefile", &format!("test:\n\t{recipe}\n"))])
    };
    assert_eq!(with("python3 -m unittest"), ["python -m unittest"]);
    assert_eq!(with("cc t.c -o t && ./t")[1], "make --keep-going test");
    let both =
        [("Makefile", "test:\n\t./a\ncheck: test\n\t./b\n"), (CI, &running(&["make check"]))];
    assert_eq!(lines(&both, &[]), ["make --keep-going check"]);
}

#[test]
fn rake_runs_every_test_task_of_its_default() {
    let rakefile =
        "Rake::TestTask.new(:test)\nRake::TestTask.new(:slow)\ntask default: %i[lint test slow]";
    let files = [("Rakefile", rakefile), ("test/a_test.rb", "require 'minitest/autorun'")];
    assert_eq!(lines(&files, &[]), ["rake test slow"]);
}

#[test]
fn a_workspace_s_own_members_count_wherever_they_are() {
    let root = r#"{"workspaces": ["tests"], "scripts": {"test": "npm test --workspaces"}}"#;
    let files = [("package.json", root), ("tests/package.json", super::JEST)];
    let member = suites(&files, &[(".npmrc", "node-options = --conditions=dev\r\n")]).remove(0);
    assert!(member.dir == "tests" && member.line.starts_with("NODE_OPTIONS='--conditions=dev'"));
    let cargo = ("Cargo.toml", "[workspace]\nmembers = ['a', 'b']\ndefault-members = ['a']");
    assert_eq!(lines(&[cargo], &[]), ["cargo test"]);
}

#[test]
fn files_that_are_made_to_exhaust_us_do_not() {
    let mut laughs = String::from("a0: &a0 [x, x]\n");
    for level in 1..40 {
        laughs += &format!("a{level}: &a{level} [*a{0}, *a{0}, *a{0}]\n", level - 1);
    }
    let tox = format!(
        "[tox]\nenvlist = {}\n[testenv]\ncommands = {}",
        "{a,b,c}".repeat(200),
        "{[testenv]commands}".repeat(50)
    );
    for file in [
        (CI, &*laughs),
        (CI, &"[".repeat(100_000)),
        ("tox.ini", &tox),
        ("Makefile", "test:\n\tmake test\n\tmake test\n\tmake test check\n"),
        ("noxfile.py", "def tests(s):\n    s.run(((('"),
        ("noxfile.py", "def tests(s):"),
    ] {
        assert_eq!(lines(&PYTHON, &[file]), [GUESS]);
    }
}

//! Each test runs in a network namespace of its own, where `mirror.py` is the only server.

use crate::support::{Run, World, XTASK};

const MIRROR: &str = include_str!("mirror.py");
const GREETING: &str = "hello from the mirror";
const TOKEN: &str = "made-up-token";
/// Everything in which a copied login could reach the guest.
const SHOW_SETTINGS: &str = "env; cd; cat .cargo/config.toml .npmrc .yarnrc* .config/uv/*; true";

/// A project, and the user's settings by their path in the home directory. `CA` is the authority.
fn company(project: &[(&str, &str)], settings: &[(&str, &str)]) -> World {
    let mut world = World::new();
    world.commit("Start", project);
    world.write(world.dir.join("mirror/mirror.py"), MIRROR);
    let authority = world.dir.join("mirror/ca.pem").display().to_string();
    for (path, text) in settings {
        world.write(world.home.join(path), &text.replace("CA", &authority));
    }
    for name in ["SSL_CERT_FILE", "PIP_CERT", "NODE_EXTRA_CA_CERTS"] {
        world.env.remove(name);
    }
    world
}

/// Puts package managers from scripts/test-tools/provision.sh last on PATH.
fn add_tools(world: &mut World, dir: &str) {
    let tools = std::env::var("OBSERVE_TEST_TOOLS").expect("run this through scripts/test-real");
    let path = format!("{}:{tools}/provision/{dir}", world.env["PATH"]);
    world.set("PATH", path);
}

fn exec(world: &World, flags: &[&str], script: &str) -> Run {
    let mirror = world.dir.join("mirror");
    let mut command = world.command("unshare");
    command.args(["--net", "--mount", "python3"]).arg(mirror.join("mirror.py")).arg(mirror);
    command.args([XTASK, "exec", "--backend", "namespace"]).args(flags);
    Run::of(command.args(["--", "sh", "-ec", script]))
}

#[track_caller]
fn installs(world: &World, flags: &[&str], script: &str) {
    let run = exec(world, flags, &format!("{script}\nset +e; {SHOW_SETTINGS}"));
    run.exits(0).says(GREETING).never_says("canary");
}

fn crate_needing(dependency: &str, settings: &str) -> World {
    let manifest = "[package]\nname = 'app'\nversion = '0.1.0'\nedition = '2021'\n[dependencies]\n";
    let main = r#"fn main() { println!("{}", greeting::TEXT) }"#;
    company(
        &[("Cargo.toml", &format!("{manifest}greeting = {dependency}")), ("src/main.rs", main)],
        &[(".cargo/config.toml", &format!("http.cainfo = 'CA'\n{settings}"))],
    )
}

const REPLACEMENT: &str = "source.crates-io.replace-with = 'corp'
    source.corp.registry = 'sparse+https://mirror.test/cargo/'\nregistry.token = 'canary'\n";

#[test]
fn cargo_uses_a_replaced_source_and_its_download_host() {
    let world = crate_needing("'1'", REPLACEMENT);
    installs(&world, &[], "cargo run --quiet");
    let other = exec(&world, &[], "curl --silent https://private.test/");
    assert_ne!(other.says("private.test").status, 0);
}

#[test]
fn cargo_uses_a_private_registry_with_a_forwarded_token() {
    let named = "registries.own.index = 'sparse+https://private.test/cargo/'";
    let mut world =
        crate_needing("{ version = '1', registry = 'own' }", &format!("{REPLACEMENT}{named}"));
    world.set("CARGO_REGISTRIES_OWN_TOKEN", TOKEN);
    assert_ne!(exec(&world, &[], "cargo run --quiet").status, 0);
    installs(&world, &["--env", "CARGO_REGISTRIES_OWN_TOKEN"], "cargo run --quiet");
}

const PYTHON_PROJECT: &[(&str, &str)] = &[
    ("test_app.py", "def test_nothing(): pass"),
    (
        "pyproject.toml",
        "[project]\nname = 'app'\nversion = '1'\nrequires-python = '>=3.9'\ndependencies = ['greeting']
[tool.poetry]\npackage-mode = false
[[tool.poetry.source]]\nname = 'corp'\nurl = 'https://mirror.test/simple/'",
    ),
];
const PIP_CONF: (&str, &str) = (
    ".config/pip/pip.conf",
    "[global]\ncert = CA\nindex-url = https://me:canary@mirror.test/simple",
);
const PIP_INSTALL: &str =
    "python3 -m pip install --quiet --target lib greeting; python3 lib/greeting.py";

#[test]
fn pip_uv_and_poetry_use_a_mirror_and_its_file_host() {
    let mut world = company(PYTHON_PROJECT, &[PIP_CONF]);
    add_tools(&mut world, "python/bin");
    installs(&world, &[], PIP_INSTALL);
    installs(&world, &[], "uv run python -m greeting");
    // Poetry reads neither pip's settings nor the system's authorities, outside a guest too.
    world.set("REQUESTS_CA_BUNDLE", world.dir.join("mirror/ca.pem").display().to_string());
    installs(&world, &[], "poetry install; poetry run python -m greeting");
}

#[test]
fn pip_notices_a_move_to_a_local_directory_or_a_private_index() {
    let mut world = company(PYTHON_PROJECT, &[PIP_CONF]);
    exec(&world, &[], "echo $PIP_INDEX_URL").exits(0).says("https://mirror.test/simple");

    world.set("PIP_INDEX_URL", format!("https://me:{TOKEN}@private.test/simple"));
    assert_ne!(exec(&world, &[], PIP_INSTALL).status, 0);
    installs(&world, &["--env", "PIP_INDEX_URL"], PIP_INSTALL);

    let wheels = world.dir.join("mirror/wheels").display().to_string();
    world.set("PIP_FIND_LINKS", wheels).set("PIP_NO_INDEX", "1");
    installs(&world, &[], PIP_INSTALL);
}

#[test]
fn npm_pnpm_and_yarn_use_a_mirror_and_a_private_scope() {
    let manifest = r#"{"name": "app", "scripts": {"test": "node --test"},
        "dependencies": {"greeting": "1.0.0", "@corp/greeting": "1.0.0"}}"#;
    let project_npmrc = "//private.test/npm/:_authToken=${CORP_TOKEN}\n";
    let npmrc = "cafile=CA\nregistry=https://mirror.test/npm/\n//mirror.test/npm/:_authToken=canary
@corp:registry=https://private.test/npm/";
    let mut world =
        company(&[("package.json", manifest), (".npmrc", project_npmrc)], &[(".npmrc", npmrc)]);
    add_tools(&mut world, "node/node_modules/.bin");
    world.set("CORP_TOKEN", TOKEN);
    for install in ["npm install --no-audit", "pnpm install", "yarn install"] {
        let script = format!("{install}; node -r greeting -r @corp/greeting -e 0");
        installs(&world, &["--env", "CORP_TOKEN"], &script);
    }
}

#[test]
fn go_uses_a_module_proxy() {
    let module = "module app\ngo 1.21\nrequire example.com/greeting v1.0.0\n";
    let main =
        "package main\nimport \"example.com/greeting\"\nfunc main() { println(greeting.Text) }";
    let settings = "GOPROXY=https://me:canary@mirror.test/go\nGOSUMDB=off\n";
    let project = [("go.mod", module), ("main.go", main), ("main_test.go", "package main")];
    let mut world = company(&project, &[(".config/go/env", settings)]);
    let authority = world.dir.join("mirror/ca.pem").display().to_string();
    world.set("SSL_CERT_FILE", authority);
    installs(&world, &[], "go run -mod=mod .");
}

//! With no package manager on PATH. The second tier asks the real ones.

use super::*;
use crate::ecosystems::discovery::{Page, without_login};
use crate::ecosystems::host::Fixture;
use crate::ecosystems::{ALL, go, node, python, rust};

const RUST: &Source = &rust::DESCRIPTION.registries;
const PYTHON: &Source = &python::DESCRIPTION.registries;
const NODE: &Source = &node::DESCRIPTION.registries;
const GO: &Source = &go::DESCRIPTION.registries;

fn with_tools<T>(fixture: &Fixture, env: &[(&str, &str)], work: impl Fn(&Tools) -> T) -> T {
    if !fixture.root.join("bin").exists() {
        let tr = which::which("tr").unwrap();
        fixture.write("bin/tr", &format!("-> {}", tr.display()));
    }
    let host = fixture.host(&[&[("PATH", "@/bin")], env].concat());
    work(&Tools { host: &host, scratch: &fixture.root, image: None, visit: &|_| None })
}

fn discover(source: &Source, files: &[(&str, &str)], env: &[(&str, &str)]) -> Found {
    let found = with_tools(&Fixture::new(files), env, source.discover);
    assert!(!format!("{found:?}").contains("canary"), "{found:#?}");
    found
}

fn hosts(found: &Found) -> String {
    found.hosts.iter().cloned().collect::<Vec<_>>().join(" ")
}

#[test]
fn urls_lose_their_login() {
    for (url, plain) in [
        ("https://me:pw@a.test/x", "https://a.test/x"),
        ("sparse+https://me@corp:p/w@a.test:8/x/", "sparse+https://a.test:8/x/"),
        ("https://a.test/x?token=t@u#t", "https://a.test/x"),
        ("https://t@a.test/@scope/", "https://a.test/@scope/"),
        ("ssh://git@a.test/index", "ssh://git@a.test/index"),
    ] {
        assert_eq!(without_login(url), plain);
    }
}

#[test]
fn a_registry_cannot_open_the_hosts_own_services_or_files() {
    let mut found = Found::default();
    let own = ["http://127.0.0.1:80", "http://[::1]", "http://localhost", "http://169.254.0.1"];
    own.iter().chain(&["file:///srv", "http://10.0.0.1"]).for_each(|url| found.admit_server(url));
    assert_eq!((hosts(&found).as_str(), found.directories.len()), ("10.0.0.1:80", 0));
}

#[test]
fn cargo_follows_a_replacement_to_its_download_host() {
    let usual = "home/.cargo/registry/index/usual.test-1a/config.json";
    let mirror = "home/.cargo/registry/index/my-mirror.test-2b/config.json";
    let indexes =
        [(usual, r#"{"dl":"https://dl.test/"}"#), (mirror, "{\n\"dl\":\"https://cdn.test\"}")];
    let config = "[source.crates-io]\nreplace-with = 'corp'\n[registries.corp]\ntoken = 'canary'
        index = 'sparse+https://me:canary@my-mirror.test/'\n[env]\nKEY = 'canary'";
    let env = [
        ("CARGO_REGISTRIES_B_INDEX", "sparse+https://b.test/"),
        ("CARGO_REGISTRIES_B_TOKEN", "canary"),
    ];
    let files = [indexes[0], indexes[1], ("home/.cargo/config.toml", config)];
    let mirrored = discover(RUST, &files, &env);
    assert_eq!(hosts(&mirrored), "b.test cdn.test my-mirror.test");
    assert!(mirrored.home_files[".cargo/config.toml"].contains("sparse+https://my-mirror.test/"));
    assert_eq!(hosts(&discover(RUST, &indexes[..1], &[])), "dl.test usual.test");
}

#[test]
fn pip_and_uv_settings_cross_key_by_key() {
    let pip =
        "\u{feff}[global]\r\nindex_url = https://me:canary@a.test/simple\r\nproxy = http://canary
[install]\nextra-index-url =\n  https://b.test/\n  https://canary@c.test/\n";
    let uv = "publish-url = 'https://canary.test'\n[[index]]\nname = 'd'\nurl = 'https://canary@d.test/'";
    let files = [("home/.config/pip/pip.conf", pip), ("home/.config/uv/uv.toml", uv)];
    let found = discover(PYTHON, &files, &[("UV_INDEX", "e=https://x:canary@e.test/")]);
    assert_eq!(hosts(&found), "a.test b.test c.test d.test e.test");
    assert_eq!(found.env["PIP_EXTRA_INDEX_URL"], "https://b.test/ https://c.test/");
    assert_eq!(found.env["UV_DEFAULT_INDEX"], "https://a.test/simple");
    assert_eq!(found.env["UV_INDEX"], "e=https://e.test/");
}

#[test]
fn scoped_registries_cross_without_their_tokens() {
    let npmrc = "registry = https://me:canary@a.test/\n@b:registry=\"https://b.test/\"\n//b.test/:_authToken=canary";
    let yarn =
        "npmScopes:\n  c:\n    npmAuthToken: canary\n    npmRegistryServer: 'https://c.test'\n";
    let found = discover(NODE, &[("home/.npmrc", npmrc), ("home/.yarnrc.yml", yarn)], &[]);
    assert_eq!(hosts(&found), "a.test b.test c.test");
    let expected =
        "@b:registry=https://b.test/\n@c:registry=https://c.test\nregistry=https://a.test/\n";
    assert_eq!(found.home_files[".npmrc"], expected);
}

#[test]
fn the_image_is_asked_when_the_host_lacks_the_tool() {
    let answer = r#"{"GOPROXY": "https://u:p@a.test|b.test,direct", "GOSUMDB": "sum.test+key"}"#;
    let found = with_image(GO, answer, &[]);
    assert_eq!(hosts(&found), "a.test b.test sum.test");
    assert_eq!(found.env["GOPROXY"], "https://a.test|https://b.test,direct");
}

/// The image gives `answer`. Each page is a trail of URLs, by the start of the first, and a text.
fn with_image(source: &Source, answer: &str, pages: &[(&[&str], &str)]) -> Found {
    let fixture = Fixture::new(&[]);
    let ask = |_: &str| Ok(answer.to_owned());
    let visit = |url: &str| {
        let (trail, text) = pages.iter().find(|(trail, _)| url.starts_with(trail[0]))?;
        let trail = trail.iter().map(ToString::to_string).collect();
        Some(Page { trail, text: text.to_string() })
    };
    let host = fixture.host(&[("PATH", "@/bin")]);
    let tools =
        Tools { host: &host, scratch: &fixture.root, image: Some(("i", &ask)), visit: &visit };
    (source.discover)(&tools)
}

#[test]
fn a_registry_is_asked_where_it_keeps_files() {
    let follows = |source: &Source, answer, trail: &[&str], text| {
        let found = with_image(source, answer, &[(trail, text)]);
        assert_eq!((hosts(&found).as_str(), found.problem), ("a.test files.test", None));
        assert!(with_image(source, answer, &[]).problem.is_some(), "{:?}", source.programs);
    };
    let go = r#"{"GOPROXY": "https://a.test/", "GOSUMDB": "off"}"#;
    follows(GO, go, &["https://a.test/git", "https://files.test/x?signed"], "");
    let config = r#"{"dl": "https://files.test"}"#;
    follows(RUST, "unreached https://a.test/config.json", &["https://a.test/config.json"], config);
    let link = "<a href=\"https://files.test/pip.whl\">";
    follows(PYTHON, "index https://a.test/simple", &["https://a.test/simple/pip/"], link);
}

#[test]
fn no_answer_is_a_problem_and_no_failure() {
    for source in ALL.iter().map(|it| &it.registries).filter(|it| !it.programs.is_empty()) {
        assert!(discover(source, &[], &[]).problem.is_some(), "{:?}", source.programs);
    }
}

#[test]
fn a_changed_setting_changes_the_fingerprint() {
    let fixture = Fixture::new(&[]);
    let take = |env| with_tools(&fixture, env, |tools| fingerprint(NODE, tools));
    let before = take(&[]);
    assert_eq!(before, take(&[("UNRELATED", "1")]));
    assert_ne!(before, take(&[("npm_config_registry", "https://a.test")]));
    fixture.write("home/.npmrc", "registry=https://a.test");
    assert_ne!(before, take(&[]));
}

#[test]
fn only_certificates_and_plain_directories_are_shared() {
    let block = |kind, body| format!("-----BEGIN {kind}-----\n{body}\n-----END {kind}-----\n");
    let pem = block("PRIVATE KEY", "canary-") + &block("CERTIFICATE", "company-");
    let files = [("ca.pem", &*pem), ("wheels/a", ""), ("repo/.git/HEAD", ""), ("repo/w/a", "")];
    let fixture = Fixture::new(&files);
    let directories = ["wheels", "home", "repo/w", "missing", ""].map(|dir| fixture.root.join(dir));
    let found = Found { directories: directories.into(), ..Default::default() };
    let all = combine(&fixture.host(&[("PIP_CERT", "@/ca.pem")]), vec![found]);
    assert_eq!(all.read_only, [fixture.root.join("wheels")]);
    let bundle = all.certificates.unwrap();
    assert!(bundle.pem.contains("company-") && !bundle.pem.contains("canary-"));
    assert_eq!(bundle.users_variables, ["PIP_CERT"]);
}

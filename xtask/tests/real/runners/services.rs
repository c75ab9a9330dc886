//! What tests need beyond the tree: a database, and a dependency in another repository.

use crate::support::World;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::PathBuf;

const CONFIG: &str = r#"[[suite]]
test = "sh check.sh"
services = ["sh start-db.sh"]
env = { PGHOST = "127.0.0.1", PGUSER = "test", PGDATABASE = "postgres" }
"#;

#[test]
fn postgresql_serves_the_change_and_the_base() {
    let page = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/runners.md"))
        .unwrap();
    let (_, recipe) = page.split_once("# scripts/start-db\n").unwrap();
    let check = "[ \"$(psql -At -f total.sql)\" = 6 ]";
    let base = [
        (".cargo/observe.toml", CONFIG),
        ("start-db.sh", recipe.split("```").next().unwrap()),
        ("check.sh", check),
        ("total.sql", "select 3 * 2;\n"),
    ];
    let world = World::with_change(&base, &[("total.sql", "select 3 * 3;\n")]);
    let entry = world.observe(&["main"]).exits(0).blames("check.sh", "APPLICATION_BUG", true);
    assert!(
        entry["evidence"]["base"] == "passes" && entry["culprit"]["path"] == "total.sql",
        "{entry:#}"
    );
}

#[test]
fn a_git_dependency_is_fetched_once_its_host_is_allowed() {
    let library = World::new();
    let package =
        |name: &str| format!("[package]\nname = '{name}'\nversion = '0.1.0'\nedition = '2021'\n");
    library.commit(
        "Start",
        &[("Cargo.toml", &package("seven")), ("src/lib.rs", "pub const N: u8 = 7;")],
    );
    library.git(&["update-server-info"]);
    let host = serve_files(library.repo.join(".git"));

    let manifest = format!("{}[dependencies]\nseven.git = 'http://{host}/'", package("app"));
    // Cargo's own client does not speak git's protocol for plain files.
    let base = [
        ("Cargo.toml", &*manifest),
        (".cargo/config.toml", "net.git-fetch-with-cli = true\nnet.retry = 0"),
        ("src/lib.rs", ""),
    ];
    let world =
        World::with_change(&base, &[("src/lib.rs", "#[test] fn it() { assert_eq!(seven::N, 7) }")]);
    world.observe(&["main"]).exits(125).says("failed to get `seven`");
    let allowed = world.observe(&["main", "--allow-host", &host]).exits(0);
    assert_eq!(super::counts(&allowed), [1, 0, 0]);
}

/// Returns the server's address.
fn serve_files(dir: PathBuf) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    std::thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            let lines = BufReader::new(&client).lines().map_while(Result::ok);
            let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
            let path =
                head.first().and_then(|line| line.split([' ', '?']).nth(1)).unwrap_or_default();
            let (status, body) = match std::fs::read(dir.join(path.trim_start_matches('/'))) {
                Ok(body) => (200, body),
                Err(_) => (404, Vec::new()),
            };
            let head = format!(
                "HTTP/1.1 {status} -\r\nContent-Length: {}\r\nConnection: close\r\n\r\n",
                body.len()
            );
            let _ = client.write_all(&[head.as_bytes(), &body].concat());
        }
    });
    address
}

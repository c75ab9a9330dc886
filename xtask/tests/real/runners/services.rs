//! What tests need beyond the tree: a database, and a dependency in another repository.

use crate::support::World;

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

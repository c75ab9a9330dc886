//! Crates with dependencies, exactly as their registry serves them.

use crate::support::World;

/// Every file of the checkout, `.git` included, with its mode and content.
const LIST_CHECKOUT: &str =
    "find . -printf '%p %m %l\\n' | sort; find . -type f | sort | xargs sha256sum";

fn is_green_and_then_blamed(name: &str, version: &str, file: &str, [right, wrong]: [&str; 2]) {
    let world = World::new();
    let manifest = "[package]\nname = 'fetch'\nversion = '0.0.0'\n[lib]\npath = 'lib.rs'";
    let manifest = format!("{manifest}\n[dependencies]\n{name} = '={version}'");
    world.write(world.dir.join("fetch/Cargo.toml"), &manifest);
    let fetch = format!("cd ../fetch; cargo vendor --quiet; cp -R vendor/{name}/. ../repo");
    world.sh(&fetch).exits(0);
    world.commit("Import the release", &[]);

    let observe = |status| {
        let before = world.sh(LIST_CHECKOUT).exits(0).stdout;
        let run = world.observe(&["--gate=change", "main"]).exits(status);
        assert_eq!(world.sh(LIST_CHECKOUT).stdout, before);
        assert_eq!(world.leftovers(), [] as [std::path::PathBuf; 0]);
        run.json()
    };
    let released = observe(0);
    assert_eq!(released["result"], "NO_ACTION", "{released:#}");
    assert!(released["tests"]["passed"].as_u64().unwrap() > 5, "{released:#}");

    let source = std::fs::read_to_string(world.repo.join(file)).unwrap();
    let line = source.lines().position(|line| line.contains(right)).unwrap() + 1;
    world.git(&["checkout", "--quiet", "-b", "topic"]);
    world.commit("Tidy up", &[(file, &source.replacen(right, wrong, 1))]);
    let broken = observe(1);
    let entries = broken["classifications"].as_array().unwrap();
    assert!(!entries.is_empty(), "{broken:#}");
    for entry in entries {
        assert!(entry["verdict"] == "APPLICATION_BUG" && entry["in_scope"] == true, "{entry:#}");
        assert!(entry["culprit"]["path"] == file && entry["culprit"]["line"] == line, "{entry:#}");
    }
}

#[test]
fn tabwriter() {
    let edit = ["cmp::max(width, line[col].width);", "cmp::max(width, line[col].width + 1);"];
    is_green_and_then_blamed("tabwriter", "1.4.0", "src/lib.rs", edit);
}

#[test]
fn float_cmp() {
    let edit = ["ai32.wrapping_sub(bi32)", "ai32.wrapping_sub(bi32).wrapping_add(1)"];
    is_green_and_then_blamed("float-cmp", "0.10.0", "src/ulps.rs", edit);
}

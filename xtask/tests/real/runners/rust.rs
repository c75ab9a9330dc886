use super::{Story, counts};
use crate::support::World;

const MANIFEST: &str = "[package]\nname = 'shop'\nversion = '0.1.0'\nedition = '2021'\n";
const TESTS: &str = "#[test]
fn already_red() { assert_eq!(1, 2); }
#[test]
fn doubles() { assert_eq!(dbg!(shop::double(3)), 6); }
#[test]
fn zero() { assert_eq!(shop::double(0), 0); }
#[test]
fn also_zero() { assert_eq!(shop::double(0), 0); }
";

fn nextest_story() -> Story<'static> {
    Story {
        base: &[
            ("Cargo.toml", MANIFEST),
            (".config/nextest.toml", ""),
            ("src/lib.rs", "pub fn double(n: u8) -> u8 { n * 2 }\n"),
            ("tests/prices.rs", TESTS),
        ],
        change: &[("src/lib.rs", "pub fn double(n: u8) -> u8 { n * 3 }\n")],
        broken: ("shop::prices::doubles", "tests/prices.rs", 4),
        excerpt: (
            "assertion `left == right` failed\n  left: 9\n right: 6",
            "  at tests/prices.rs:4",
        ),
        counts: [2, 2, 0],
    }
}

#[test]
fn nextest() {
    nextest_story().check("shop::double(3) = 6");
}

#[test]
fn cargo_fetches_dependencies() {
    let manifest = format!("{MANIFEST}[dev-dependencies]\nitoa = '=1.0.11'\n");
    let test = "#[test]\nfn prints() { assert_eq!(itoa::Buffer::new().format(7), \"7\"); }";
    let world = World::with_change(&[("Cargo.toml", &manifest)], &[("src/lib.rs", test)]);
    assert_eq!(counts(&world.observe(&["main"]).exits(0)), [1, 0, 0]);
}

/// The third tier, which `scripts/test-slow` runs.
mod slow {
    use super::*;

    #[test]
    fn an_old_rust_gets_a_nextest_that_it_can_build() {
        let tools =
            std::env::var("OBSERVE_TEST_TOOLS").expect("run this through scripts/test-slow");
        let story = nextest_story();
        let mut world = story.world();
        // The guest also sees the system's programs, which may include a nextest.
        world.program("cargo-nextest", "exit 127");
        let stand_ins = world.dir.join("bin");
        world.set("PATH", format!("{}:{tools}/rust-old/bin:/usr/bin:/bin", stand_ins.display()));
        world.env.remove("RUSTUP_HOME");
        let check = "cargo --version | grep -F ' 1.75.' && ! cargo nextest --version";
        world.xtask(&["exec", "--backend=namespace", "--", "sh", "-c", check]).exits(0);
        story.is_told(&world);
    }
}

//! What a run spares itself, and that the verdicts stay the same.

mod differential;
mod early;
mod hangs;
mod memory;
mod warming;

use crate::support::{Run, World};

const CONFIG: &str = ".cargo/observe.toml";
/// Prints `42 runs`, which its own text does not hold, and passes while `data` says so.
const SCRIPT: &str = "echo $((6 * 7)) runs; grep -q good data";

/// A project whose one test reads `data`, with `change` on a branch.
fn project(change: &[(&str, &str)]) -> World {
    let config = "[[suite]]\ntest = 'sh test.sh'\n";
    let base = [(CONFIG, config), ("test.sh", SCRIPT), ("data", "good\n"), ("page", "1\n")];
    World::with_change(&base, change)
}

fn gate(world: &World, flags: &[&str]) -> Run {
    world.observe(&[&["main", "--gate=change", "--verbose"], flags].concat())
}

/// How often [`SCRIPT`] ran.
fn runs(run: &Run) -> usize {
    run.stderr.matches("42 runs").count()
}

fn unaffected(run: &Run) -> u64 {
    run.json()["tests"]["unaffected"].as_u64().unwrap()
}

//! Reports as files, as markers and in CI. Whatever needs `gh` or `curl` is in the second tier.

mod outputs;
mod saved;

use crate::support::World;

fn world() -> World {
    World::with_change(&[("a.txt", "1")], &[("a.txt", "2")])
}

//! The change under test, as git objects. Nothing here writes to the user's repository.

mod git;
mod guest_repo;
mod hunks;
mod range;
mod repo;
mod snapshot;
mod store;
mod submodules;
mod tree;
pub mod trust;

pub use git::{Git, LOCAL_VARIABLES};
pub use hunks::Hunk;
pub use range::{Base, Change, Selector, Target};
pub use repo::Repo;
pub use store::Store;
pub use tree::Tree;

/// Runs two jobs at once. A short run is mostly spent waiting for git to start.
pub fn both<A, B: Send>(here: impl FnOnce() -> A, beside: impl FnOnce() -> B + Send) -> (A, B) {
    std::thread::scope(|scope| {
        let beside = scope.spawn(beside);
        (here(), beside.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })
}

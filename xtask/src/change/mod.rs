//! The change under test, as git objects. Nothing here writes to the user's repository.

mod both;
mod branches;
mod git;
mod guest_repo;
mod hunks;
mod left_out;
mod memo;
mod objects;
mod origin;
mod partial;
mod range;
mod remote;
mod renames;
mod repo;
mod revision;
mod shallow;
mod snapshot;
mod store;
mod submodules;
mod tree;
pub mod trust;
mod unattended;

pub use both::both;
pub use branches::{Branch, Branches};
pub use git::{Git, LOCAL_VARIABLES};
pub use left_out::LeftOut;
pub use origin::History;
pub use partial::read_or_fetch;
pub use range::{Base, Change, Selector, Side, Target};
pub use repo::Repo;
pub use revision::{Revision, is_patchable};
pub use store::{Difference, Store};
pub use tree::Tree;

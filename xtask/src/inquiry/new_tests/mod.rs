//! Whether the tests that a change adds fail without it.

mod check;
mod documented;
mod draft;
mod faults;
mod graft;
mod inline;
mod manifests;
mod newcomers;
mod pruning;
mod session;

pub use check::check_new_tests;
pub use session::Sitting;

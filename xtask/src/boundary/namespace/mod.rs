//! The embedded Linux backend. The host writes a plan and starts us again as a single-threaded
//! launcher, whose child is the sandbox's init.

mod harden;
mod init;
mod launcher;
mod limits;
mod machine;
mod network;
mod plan;
mod start;

pub use launcher::launch;
pub use start::{Namespace, boot_failure};

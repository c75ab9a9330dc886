//! Contains a guest: staging, secrets, the way out to the network, teardown, and the backends.
//!
//! The host writes a guest's directories before the guest starts. From then on it writes only
//! to the read-only inbox, reads only the guest's output streams, and finally removes it all.

pub mod artifacts;
mod backend;
#[cfg(target_os = "linux")]
mod clients;
mod disk;
#[cfg(target_os = "linux")]
mod egress;
pub mod entries;
mod furnish;
mod guest;
mod helper;
mod host;
mod launch;
mod layout;
mod markers;
#[cfg(target_os = "linux")]
mod namespace;
mod pipes;
mod pty;
mod roles;
pub mod session;
mod smolvm;
pub mod stage;
mod teardown;

pub use backend::Backend;
pub use guest::{Ended, Guest, News, Output, WarmCacheUnusable};
pub use launch::{BootImage, HeldKey, LONGEST_SESSION, Launch, Secrets, Shares};
pub use layout::{GUEST_ROOT, Layers, Layout};
pub use pipes::forward;
pub use roles::run_internal_role;
pub use smolvm::MACHINES;
pub use teardown::{Reprieve, RunDir, is_interrupted, on_interrupt, soften_interrupt, sweep};

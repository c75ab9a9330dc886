//! What earlier runs have shown: trials, the files that their tests used, and each suite's history.
//!
//! Only the host writes any of it, and no guest can see it.

mod conditions;
mod history;
mod inputs;
mod measuring;
mod notes;
mod record;
mod sparing;

pub use conditions::Conditions;
pub use history::History;
pub use inputs::Inputs;
pub use record::{Key, Record};
pub use sparing::{Spared, spare};

//! The one path from a request to a report, for every command that runs tests. [`run()`] is that
//! path, and the other files are its steps.

mod affected;
mod boots;
mod checkup;
mod command;
mod coverage;
mod delivery;
mod first_run;
mod keeping;
mod opening;
mod plan;
mod proof;
mod replay;
mod request;
mod run;
mod settings;
mod simulate;
mod standing;
mod task;
mod trials;
mod warm;
mod work;

pub use checkup::check_project;
pub use replay::replay;
pub use request::{Delivery, Ending, Job, Method, Observation, Request, TestCheck};
pub use run::run;

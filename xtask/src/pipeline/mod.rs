//! The one path from a request to a report, for every command that runs tests. [`run()`] is that
//! path, and the other files are its steps.

mod affected;
mod boots;
mod checkup;
mod command;
mod commands;
mod coverage;
mod culprits;
mod debug;
mod delivery;
mod first_run;
mod keeping;
mod last;
mod new_tests;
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
pub use commands::{spell_tool_with, tool};
pub use last::{LastReport, Picked, not_one_test};
pub use replay::replay;
pub use request::{Debugging, Delivery, Ending, Job, Method, Observation, Request, TestCheck};
pub use run::{run, run_and_forget};

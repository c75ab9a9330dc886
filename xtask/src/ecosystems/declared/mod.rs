//! How a project says that it is tested: in its CI workflow, a task runner's file or its Makefile.

mod choice;
mod expression;
mod jobs;
mod script;
mod terms;
mod workflow;

pub use choice::{Declared, find};
pub use jobs::{Task, of_workflows};
pub use script::{UNKNOWN, is_settled, with_variables_in_use};
pub use terms::{Breadth, Declarations, Role};
pub use workflow::oldest_version;

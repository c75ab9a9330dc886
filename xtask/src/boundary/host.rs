//! No boundary: the guest's shell runs on this machine, in the staged copy.

use super::launch::{Launch, Started, child_environment};
use crate::model::Incidents;

/// A CI job's command files would let a test set variables for the steps that hold tokens.
const CI_FILES: &[&str] =
    &["GITHUB_ENV", "GITHUB_PATH", "GITHUB_OUTPUT", "GITHUB_STATE", "GITHUB_STEP_SUMMARY"];

pub fn command(launch: &Launch) -> Started {
    let env = child_environment().filter(|(name, _)| !CI_FILES.iter().any(|file| name == file));
    let [program, args @ ..] = launch.first_process();
    Started {
        command: duct::cmd(program, args).full_env(env),
        incidents: Box::new(|_| Incidents::default()),
        disk: vec![launch.layout.dir.clone()],
    }
}

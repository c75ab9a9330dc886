//! No boundary: the guest's shell runs on this machine, in the staged copy.

use super::launch::{Entrance, Launch, Started, child_environment};
use super::pty::Pty;
use crate::model::Incidents;
use anyhow::Result;

/// A CI job's command files would let a test set variables for the steps that hold tokens.
const CI_FILES: &[&str] =
    &["GITHUB_ENV", "GITHUB_PATH", "GITHUB_OUTPUT", "GITHUB_STATE", "GITHUB_STEP_SUMMARY"];

pub fn command(launch: &Launch) -> Result<Started> {
    let env = child_environment().filter(|(name, _)| !CI_FILES.iter().any(|file| name == file));
    let [program, args @ ..] = launch.first_process();
    let pty = launch.has_terminal.then(Pty::open).transpose()?;
    Ok(Started {
        entrance: pty.map_or(Entrance::Pipes, |pty| {
            let path = pty.path.clone();
            Entrance::Terminal(pty, path)
        }),
        command: duct::cmd(program, args).full_env(env),
        incidents: Box::new(|_| Incidents::default()),
        disk: vec![launch.layout.dir.clone()],
    })
}

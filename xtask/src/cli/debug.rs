//! `debug`: a shell, or one command, in the state in which a test runs.

use super::exec::GuestArgs;
use crate::pipeline::{Debugging, Job};
use anyhow::Result;
use camino::Utf8PathBuf;

#[derive(clap::Args)]
pub struct DebugArgs {
    /// Any part of a name that picks one test, which runs first
    #[arg(value_name = "TEST")]
    test: Option<String>,
    /// The command; without one, a shell
    #[arg(last = true, value_name = "COMMAND")]
    command: Vec<String>,
    /// Work on the base, without the change
    #[arg(long)]
    base: bool,
    /// Work in this suite
    #[arg(long, value_name = "NAME")]
    suite: Option<String>,
    /// Save the edits made there as a patch
    #[arg(long, value_name = "FILE")]
    patch: Option<Utf8PathBuf>,
    /// The test command, in place of the detected one
    #[arg(long, value_name = "LINE")]
    test_command: Option<String>,
    #[command(flatten)]
    guest: GuestArgs,
}

pub fn run(args: DebugArgs) -> Result<u8> {
    args.guest.run(Job::Debug(Debugging {
        test: args.test,
        command: args.command,
        is_on_base: args.base,
        suite: args.suite,
        patch: args.patch,
        test_command: args.test_command.into_iter().collect(),
    }))
}

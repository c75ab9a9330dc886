//! `completions`: a shell's completion script.

use crate::exit;
use crate::output::message;

#[derive(clap::Args)]
pub struct CompletionsArgs {
    /// The shell to complete `xtask` in
    #[arg(ignore_case = true)]
    shell: clap_complete::Shell,
}

pub fn run(args: &CompletionsArgs, mut cli: clap::Command) -> anyhow::Result<u8> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut cli, "xtask", &mut script);
    message::for_a_program(&script)?;
    Ok(exit::OK)
}

//! The command line.

mod args;
mod debug;
mod demo;
mod doctor;
mod exec;
mod gate;
mod hook;
mod init;
mod manifests;
mod observe;
mod show;
mod tool;
mod warm;

use crate::output::message;
use crate::text::quote;
use crate::{exit, pipeline};
use anyhow::Result;
use camino::Utf8PathBuf;
use clap::{CommandFactory, Parser};

#[derive(Parser)]
#[command(name = "xtask", bin_name = "cargo xtask", version, about)]
#[command(args_override_self = true)]
struct Cli {
    /// Run as if started in DIR
    #[arg(short = 'C', value_name = "DIR", global = true)]
    dir: Option<Utf8PathBuf>,
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Run a change's tests and say whose fault each failure is
    Observe(Box<args::ObserveArgs>),
    /// Print the last report again, or one test's whole output
    Show(show::ShowArgs),
    /// Open a shell in the sandbox, in the state in which a test runs
    Debug(debug::DebugArgs),
    /// Run one command, or a shell, in the sandbox
    Exec(exec::ExecArgs),
    /// Observe a small generated project that has each kind of failure
    Demo(demo::DemoArgs),
    /// Check what works on this machine, and say how to fix the rest
    Doctor(doctor::DoctorArgs),
    /// Set this repository up to use the tool, and check that its tests run
    Init(init::InitArgs),
    /// Keep a commit's dependencies and build output for later runs to start from
    Warm(warm::WarmArgs),
    /// Empty the cache and remove what dead runs left
    Clean {
        /// Show what would be freed
        #[arg(short = 'n', long)]
        dry_run: bool,
    },
    /// Install or remove the pre-push hook
    #[command(subcommand)]
    Hook(hook::Action),
    /// Print a completion script for a shell
    Completions {
        /// The shell to complete `xtask` in
        #[arg(ignore_case = true)]
        shell: clap_complete::Shell,
    },
}

pub fn run() -> u8 {
    // Unwinding has torn the run down by the time that a panic gets here.
    let outcome = std::panic::catch_unwind(|| dispatch(Cli::parse()));
    let bug =
        |_| Err(exit::cannot_observe("this tool has a bug", "please report the message above"));
    let outcome = outcome.unwrap_or_else(bug);
    outcome.and_then(|status| message::check_delivery().map(|()| status)).unwrap_or_else(|error| {
        message::error(&error);
        exit::status_of(&error)
    })
}

fn dispatch(cli: Cli) -> Result<u8> {
    if let Some(dir) = &cli.dir {
        std::env::set_current_dir(dir).map_err(|error| {
            exit::usage(format!("cannot enter {dir}: {error}"), "check the path after -C")
        })?;
    }
    pipeline::spell_tool_with(move || {
        let tool = hook::tool_of_the_user().spelling();
        cli.dir.iter().fold(tool, |tool, dir| format!("{tool} -C {}", quote(dir.as_str())))
    });
    match cli.command {
        Command::Observe(args) => observe::run(*args),
        Command::Show(args) => show::run(&args),
        Command::Debug(args) => debug::run(args),
        Command::Exec(args) => exec::run(args),
        Command::Demo(args) => demo::run(&args),
        Command::Doctor(args) => doctor::run(args),
        Command::Init(args) => init::run(&args, &Cli::command()),
        Command::Warm(args) => warm::run(args),
        Command::Clean { dry_run } => warm::clean(dry_run),
        Command::Hook(args) => hook::run(&args),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "xtask", &mut script);
            message::for_a_program(&script);
            Ok(exit::OK)
        }
    }
}

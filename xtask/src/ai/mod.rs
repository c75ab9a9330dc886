//! The AI CLIs: as judge, as predictor, as agent, and under an existing dispatcher.

mod agent;
mod answer;
mod ask;
mod bundle;
mod choice;
mod credentials;
mod dispatcher;
mod dossier;
mod infer;
mod install;
mod invocation;
mod judge;
mod keys;
mod login;
mod prompt;
mod provider;
mod request;
mod swap;
mod tool;
mod transcript;
mod vars;

pub use agent::run as run_agent;
pub use choice::Cli;
pub use credentials::Grant;
pub use dispatcher::Dispatcher;
pub use dossier::outline as judge_s_outline;
pub use infer::{predict, prompt as prediction_prompt};
pub use judge::{prompt as judge_s_prompt, refine as judge};
pub use prompt::is_private_file;

use anyhow::Result;

/// For `doctor`: the chosen tool and how it logs in, or what is wrong. `None` if no tool is set.
pub fn login_state() -> Result<Option<String>> {
    let Some(cli) = Cli::chosen(&vars::Vars::of_process())? else { return Ok(None) };
    cli.tool.program()?;
    Ok(Some(format!("{cli}, with {}", Grant::for_agent(&cli).checked(false)?.credentials())))
}

//! The AI CLIs: as judge, as predictor, as agent, and under an existing dispatcher.

mod agent;
mod answer;
mod ask;
mod bundle;
mod choice;
mod credentials;
mod dispatcher;
mod infer;
mod install;
mod invocation;
mod judge;
mod login;
mod prompt;
mod provider;
mod request;
mod tool;
mod transcript;
mod trouble;
mod vars;

use crate::boundary::RunDir;
use crate::change::{Change, Repo};
use crate::exit::usage;
use crate::lab::{GuestSpec, Sandbox};
use crate::model::{Isolation, Report, event};
use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use choice::Cli;
use credentials::Grant;
use dispatcher::Dispatcher;
use vars::Vars;

/// Who classifies, as the command line and config ask.
pub enum Role {
    /// The rules, and then the judge if a tool is set.
    Rules,
    Inferred,
    Agent,
    Dispatcher {
        script: Utf8PathBuf,
        args: Vec<String>,
    },
}

/// The chosen tool and its credentials, checked before anything is staged.
pub struct Assistant {
    cli: Option<Cli>,
    /// What the CLI does in this run, for the plan.
    duty: &'static str,
    /// Only an agent or a dispatcher has one.
    grant: Option<Grant>,
    dispatcher: Option<Dispatcher>,
}

impl Assistant {
    pub fn prepare(role: &Role, checkout: &Utf8Path, dry_run: bool) -> Result<Self> {
        let vars = Vars::of_process();
        vars.hide_secrets();
        let cli = Cli::chosen(&vars)?;
        let needs_tool = |what: &str| {
            let cause = format!("{what} needs a model, and AI_REVIEW_TOOL is not set");
            usage(cause, "set it to claude, codex or copilot")
        };
        let (duty, grant, dispatcher) = match (role, &cli) {
            (Role::Inferred, None) => {
                return Err(needs_tool("a prediction (--no-run-suite, AI_RUN_SUITE=0)"));
            }
            (Role::Agent, None) => return Err(needs_tool("--agent")),
            (Role::Rules, _) => ("judges failures on this machine, with no tools", None, None),
            (Role::Inferred, _) => ("predicts on this machine, with no tools", None, None),
            (Role::Agent, Some(cli)) => {
                ("runs the suite as an agent", Some(Grant::for_agent(&vars, cli)), None)
            }
            (Role::Dispatcher { script, args }, _) => {
                let dispatcher = Dispatcher::locate(checkout, script, args)?;
                let grant = Grant::for_dispatcher(&vars, cli.as_ref(), &dispatcher.request);
                ("is run by the dispatcher", Some(grant), Some(dispatcher))
            }
        };
        match grant.as_ref().and_then(|grant| grant.lacks.first()) {
            Some(lack) if !dry_run => Err(lack.as_usage_error()),
            _ => Ok(Self { cli, duty, grant, dispatcher }),
        }
    }

    /// Lines for `--dry-run`, as label and text.
    pub fn plan(&self) -> Vec<(&'static str, String)> {
        let mut lines = Vec::new();
        lines.extend(self.dispatcher.iter().map(|script| ("dispatcher", script.describe())));
        lines.extend(self.cli.iter().map(|cli| ("tool", format!("{cli} {}", self.duty))));
        if let Some(grant) = &self.grant {
            lines.push(("credentials", grant.describe()));
            let lacks = grant.lacks.iter();
            lines.extend(lacks.map(|lack| ("missing", format!("{}; {}", lack.cause, lack.hint))));
        }
        lines
    }

    /// The base that a dispatcher's own arguments name.
    pub fn dispatcher_base(&self, repo: &Repo) -> Option<String> {
        self.dispatcher.as_ref()?.request.base(repo)
    }

    /// Adds the hosts, variables and logins that an agent or dispatcher needs. Downloads nothing.
    pub fn equip(&self, spec: &mut GuestSpec) -> Result<()> {
        if let Some(grant) = &self.grant {
            spec.hosts.0.extend(grant.hosts.iter().cloned());
            spec.env.extend(grant.env.clone());
            spec.logins.extend(grant.files.iter().cloned());
        }
        Ok(())
    }

    /// Refines the rules' verdicts, after the sandbox is gone. A failure becomes a note.
    pub fn judge(&self, run_dir: &RunDir, change: &Change, report: &mut Report) {
        if let Some(cli) = &self.cli
            && !report.classifications.is_empty()
        {
            judge::refine(cli, run_dir, change, report);
        }
    }

    pub fn infer(&self, run_dir: &RunDir, change: &Change) -> Result<Report> {
        infer::predict(self.required_cli()?, run_dir, change)
    }

    pub fn run_agent(&self, sandbox: &Sandbox, spec: GuestSpec) -> Result<Report> {
        agent::run(self.required_cli()?, sandbox, self.hand_over(sandbox, spec))
    }

    /// Returns the script's exit status.
    pub fn run_dispatcher(
        &self,
        sandbox: &Sandbox,
        spec: GuestSpec,
        pr: Option<u64>,
    ) -> Result<u8> {
        let Some(dispatcher) = &self.dispatcher else {
            return Err(usage("no dispatcher is set", "pass --dispatcher PATH"));
        };
        dispatcher.run(self.cli.as_ref(), sandbox, self.hand_over(sandbox, spec), pr)
    }

    fn required_cli(&self) -> Result<&Cli> {
        let unset = || usage("AI_REVIEW_TOOL is not set", "set it to claude, codex or copilot");
        self.cli.as_ref().ok_or_else(unset)
    }

    /// Says what the guest can read. With no sandbox, logins are used where they lie.
    fn hand_over(&self, sandbox: &Sandbox, mut spec: GuestSpec) -> GuestSpec {
        if sandbox.backend.isolation() == Isolation::None {
            spec.logins.clear();
            spec.env.extend(Vars::of_process().pick(login::LOCATIONS));
        }
        if let Some(grant) = &self.grant {
            event::status(&grant.describe());
        }
        spec
    }
}

/// For `doctor`: the chosen tool and how it logs in, or what is wrong. `None` if no tool is set.
pub fn login_state() -> Option<Result<String>> {
    let vars = Vars::of_process();
    let describe = |cli: Cli| {
        cli.tool.program()?;
        let grant = Grant::for_agent(&vars, &cli);
        match grant.lacks.first() {
            Some(lack) => Err(lack.as_usage_error()),
            None => Ok(format!("{cli}, with {}", grant.credentials())),
        }
    };
    Cli::chosen(&vars).transpose().map(|cli| cli.and_then(describe))
}

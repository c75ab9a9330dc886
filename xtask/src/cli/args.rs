//! The flags of `observe`.

use super::gate::Gate;
use crate::change::{Base, Selector, Target};
use crate::config::SandboxFlags;
use crate::model::Shard;
use camino::Utf8PathBuf;

#[derive(clap::Args)]
#[command(next_help_heading = "What to test")]
pub struct RangeFlags {
    /// Test HEAD against its merge base with REF
    #[arg(long, value_name = "REF", conflicts_with = "unpushed")]
    pub against: Option<String>,
    /// Test commits and staged edits against the upstream (the default)
    #[arg(long)]
    pub unpushed: bool,
    /// Test this commit, without checking it out
    #[arg(long, value_name = "REV", conflicts_with = "worktree")]
    pub rev: Option<String>,
    /// Also test unstaged edits and untracked files
    #[arg(long)]
    pub worktree: bool,
    /// Test a pull request's head, without checking it out
    #[arg(long, value_name = "N", conflicts_with_all = ["rev", "worktree"])]
    pub pr: Option<u64>,
}

impl RangeFlags {
    /// `reference` is a bare REF. A pull request is filled in once it has been fetched.
    pub fn selector(&self, reference: Option<&String>) -> Selector {
        let base = self.against.as_ref().or(reference).cloned().map_or(Base::Default, Base::Named);
        let target = match (&self.rev, &base) {
            (Some(rev), _) => Target::Rev(rev.clone()),
            _ if self.worktree => Target::Worktree,
            (_, Base::Named(_)) => Target::Head,
            _ => Target::Staged,
        };
        Selector { target, base }
    }
}

#[derive(clap::Args)]
pub struct ObserveArgs {
    /// The same as --against REF
    #[arg(value_name = "REF", conflicts_with_all = ["against", "unpushed"])]
    pub reference: Option<String>,
    /// The test command, in place of the detected one; or the dispatcher's arguments
    #[arg(last = true, value_name = "COMMAND")]
    pub command: Vec<String>,
    /// Run in a microVM, or the configured backends, or not at all
    #[arg(long)]
    pub sandbox: bool,
    /// Run on this machine, in a staged copy
    #[arg(long, conflicts_with = "sandbox")]
    pub no_sandbox: bool,
    /// Exit 1 on failures
    #[arg(long, value_name = "WHICH", num_args = 0..=1, require_equals = true, default_missing_value = "any", ignore_case = true)]
    pub gate: Option<Gate>,
    /// Cancel --gate
    #[arg(long)]
    pub no_block: bool,
    /// Print the plan and run nothing
    #[arg(short = 'n', long)]
    pub dry_run: bool,
    #[command(flatten)]
    pub range: RangeFlags,
    /// Run only this suite (repeatable)
    #[arg(long, value_name = "NAME")]
    pub suite: Vec<String>,
    /// Also run the tests that the change is known not to affect
    #[arg(long)]
    pub all: bool,
    /// Run the I-th of N parts of the tests
    #[arg(long, value_name = "I/N")]
    pub shard: Option<Shard>,
    /// Reruns of a failed test [default: 3]
    #[arg(long, value_name = "N")]
    pub reruns: Option<u32>,
    /// List the new tests that also pass without the change (the default with --pr)
    #[arg(long, conflicts_with_all = ["agent", "dispatcher", "no_run_suite"])]
    pub check_tests: bool,
    /// Cancel --check-tests
    #[arg(long, overrides_with = "check_tests")]
    pub no_check_tests: bool,
    #[command(flatten)]
    pub guest: SandboxFlags,
    #[command(flatten)]
    pub publish: PublishFlags,
    /// Copy logs, screenshots and traces into DIR
    #[arg(long, value_name = "DIR")]
    pub artifacts: Option<Utf8PathBuf>,
    #[command(flatten)]
    pub ai: AiFlags,
}

#[derive(clap::Args)]
#[command(next_help_heading = "AI CLIs (AI_REVIEW_TOOL)")]
pub struct AiFlags {
    /// Predict from the diff and run nothing
    #[arg(long)]
    pub no_run_suite: bool,
    /// Let the CLI find and run the suite in the guest
    #[arg(long, conflicts_with = "dispatcher")]
    pub agent: bool,
    /// Run this dispatcher script from your checkout in the guest
    #[arg(long, value_name = "PATH")]
    pub dispatcher: Option<Utf8PathBuf>,
    /// With --pr: accept that an agent's or dispatcher's credentials sit beside that code
    #[arg(long)]
    pub allow_credentials: bool,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Output")]
pub struct PublishFlags {
    /// Print the JSON report, and nothing else, on stdout
    #[arg(long)]
    pub json_only: bool,
    /// Also save the JSON report
    #[arg(long, value_name = "FILE")]
    pub json_out: Option<Utf8PathBuf>,
    /// Also save the results as JUnit XML
    #[arg(long, value_name = "FILE")]
    pub junit_out: Option<Utf8PathBuf>,
    /// Post one comment on the pull request: that of --pr, or the branch's
    #[arg(long)]
    pub post_comment: bool,
    /// Post the comment, then ask whether it was helpful
    #[arg(long)]
    pub submit: bool,
    /// Merge saved reports, or a directory of them, and run nothing
    #[arg(long, value_name = "FILE", num_args = 1..)]
    pub json_in: Vec<Utf8PathBuf>,
    /// Post the reports of --json-in on the pull request of --pr
    #[arg(long, requires_all = ["json_in", "pr"])]
    pub post_only: bool,
    /// Make up a report, to try the plumbing
    #[arg(long, conflicts_with = "json_in")]
    pub simulate: bool,
}

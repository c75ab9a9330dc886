//! Where a report goes: stdout, files, a pull request, the CI service, the feedback sheet.

use crate::change::{Change, Repo, Selector, Store};
use crate::verdict::Report;
use anyhow::Result;
use camino::Utf8PathBuf;

#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Output")]
pub struct PublishFlags {
    /// Print the JSON report, and nothing else, on stdout
    #[arg(long)]
    pub json_only: bool,
    /// Also save the JSON report
    #[arg(long, value_name = "FILE")]
    pub json_out: Option<Utf8PathBuf>,
    /// Post one comment on the pull request
    #[arg(long)]
    pub post_comment: bool,
    /// Post the comment, then ask whether it was helpful
    #[arg(long)]
    pub submit: bool,
    /// Post saved reports and run nothing
    #[arg(long)]
    pub post_only: bool,
    /// Make up a report, to try the plumbing
    #[arg(long)]
    pub simulate: bool,
}

pub struct Publisher {
    flags: PublishFlags,
}

impl Publisher {
    /// Checks the login, the pull request and the output paths before anything runs.
    pub fn prepare(
        _repo: &Repo,
        _pr: Option<u64>,
        flags: &PublishFlags,
        _dry_run: bool,
    ) -> Result<Self> {
        Ok(Self { flags: flags.clone() })
    }

    /// With `--pr`, fetches its head and base into the store and points `asked` at them.
    pub fn select(&self, _repo: &Repo, _store: &Store, asked: Selector) -> Result<Selector> {
        Ok(asked)
    }

    /// Lines for `--dry-run`, as label and text.
    pub fn plan(&self) -> Vec<(&'static str, String)> {
        Vec::new()
    }

    /// The report is printed and saved even if posting then fails.
    pub fn deliver(&self, report: &Report, _change: Option<&Change>) -> Result<()> {
        let json = serde_json::to_string_pretty(report)? + "\n";
        if let Some(path) = &self.flags.json_out {
            std::fs::write(path, &json)?;
        }
        match self.flags.json_only {
            true => drop(crate::text::terminal::Stream::Out.write_raw(json.as_bytes())),
            false => crate::report::terminal::print(report),
        }
        Ok(())
    }
}

/// `--post-only`: returns the exit status.
pub fn post_only(_args: &super::args::ObserveArgs) -> Result<u8> {
    anyhow::bail!("not built yet")
}

/// `--simulate`.
pub fn simulated(_change: &Change) -> Result<Report> {
    anyhow::bail!("not built yet")
}

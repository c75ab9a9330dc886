//! The AI CLIs: as judge, as predictor, as agent, and under an existing dispatcher.

use crate::change::Change;
use crate::sandbox::{GuestSpec, RunDir, Sandbox};
use crate::verdict::Report;
use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};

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
pub struct Assistant;

impl Assistant {
    pub fn prepare(_role: &Role, _checkout: &Utf8Path, _dry_run: bool) -> Result<Self> {
        Ok(Self)
    }

    /// Lines for `--dry-run`, as label and text.
    pub fn plan(&self) -> Vec<(&'static str, String)> {
        Vec::new()
    }

    /// Adds the hosts, variables and logins that an agent or dispatcher needs. Downloads nothing.
    pub fn equip(&self, _spec: &mut GuestSpec) -> Result<()> {
        Ok(())
    }

    /// Refines the rules' verdicts, after the sandbox is gone. A failure becomes a note.
    pub fn judge(&self, _run_dir: &RunDir, _change: &Change, _report: &mut Report) {}

    pub fn infer(&self, _run_dir: &RunDir, _change: &Change) -> Result<Report> {
        anyhow::bail!("not built yet")
    }

    pub fn run_agent(&self, _sandbox: &Sandbox, _spec: GuestSpec) -> Result<Report> {
        anyhow::bail!("not built yet")
    }

    /// Returns the script's exit status.
    pub fn run_dispatcher(
        &self,
        _sandbox: &Sandbox,
        _spec: GuestSpec,
        _pr: Option<u64>,
    ) -> Result<u8> {
        anyhow::bail!("not built yet")
    }
}

//! Where trials run: a guest that boots on first use, since a run may need none.

use super::sandbox::{GuestSpec, Sandbox};
use super::warm::Contents;
use super::workspace::Workspace;
use anyhow::{Context, Result};

pub struct Site<'a> {
    pub sandbox: &'a Sandbox<'a>,
    spec: &'a GuestSpec,
    pub booted: Option<Workspace<'a>>,
}

impl<'a> Site<'a> {
    pub fn new(sandbox: &'a Sandbox, spec: &'a GuestSpec, booted: Option<Workspace<'a>>) -> Self {
        Self { sandbox, spec, booted }
    }

    /// Ends the guest, with its files ready to become a warm cache.
    pub fn seal(self) -> Result<Contents> {
        self.booted.context("no guest was booted")?.seal()
    }

    pub fn workspace(&mut self) -> Result<&mut Workspace<'a>> {
        let workspace = match self.booted.take() {
            Some(workspace) => workspace,
            None => Workspace::open(self.sandbox, self.spec)?,
        };
        Ok(self.booted.insert(workspace))
    }
}

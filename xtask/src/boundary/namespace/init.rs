//! Process 1 of the sandbox. It finishes the hardening, starts the guest and reaps. When it
//! ends, the kernel ends every other process in there.

use super::plan::Plan;
use super::{harden, limits, network};
use crate::exit::NOT_OBSERVED;
use anyhow::{Context, Result};
use rustix::mount::mount_bind;
use rustix::process::{self, WaitOptions};
use std::process::Command;

pub fn run(plan: &Plan, read_only: &[String]) -> i32 {
    try_run(plan, read_only).unwrap_or_else(|error| {
        eprintln!("{error:#}");
        NOT_OBSERVED.into()
    })
}

fn try_run(plan: &Plan, read_only: &[String]) -> Result<i32> {
    let network = network::Network::open(&plan.hosts)?;
    plan.hidden.iter().try_for_each(|path| harden::hide(path))?;
    for (path, cover) in plan.replaced.iter().filter(|(path, _)| path.is_file()) {
        mount_bind(cover.as_str(), path.as_str())
            .with_context(|| format!("cannot cover {path}"))?;
    }
    harden::seal_mounts(read_only, plan.spare_id.is_none())
        .context("cannot make the mounts read-only")?;
    process::setsid()?;
    harden::drop_privileges(plan.spare_id).context("cannot drop privileges")?;
    limits::apply(plan.cpus).context("cannot set limits")?;
    harden::filter_system_calls().context("cannot load the system call filter")?;

    let mut command = Command::new(&plan.command[0]);
    command.args(&plan.command[1..]).env_clear().envs(&plan.env);
    let guest = command.spawn().context("cannot start the guest's shell")?.id();
    network.serve();
    limits::patrol(plan.memory_bytes);
    loop {
        match process::wait(WaitOptions::empty()) {
            Ok(Some((id, status))) if id.as_raw_nonzero().get() as u32 == guest => {
                return Ok(status
                    .exit_status()
                    .or(status.terminating_signal().map(|signal| 128 + signal))
                    .unwrap_or(1));
            }
            Ok(_) | Err(rustix::io::Errno::INTR) => {}
            Err(error) => return Err(error.into()),
        }
    }
}

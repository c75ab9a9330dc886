//! Builds the namespaces and the guest's file system, with hakoniwa.

use super::plan::{Overlay, Plan};
use super::{init, machine};
use crate::exit::NOT_OBSERVED;
use anyhow::{Context, Result};
use camino::Utf8Path;
use hakoniwa::{Container, MountOptions, Namespace, Runctl};
use rustix::mount::{MountFlags, MountPropagationFlags, mount, mount_change};
use rustix::process::{Signal, getegid, geteuid, getppid, set_parent_process_death_signal, umask};
use rustix::thread::{UnshareFlags, unshare_unsafe};

/// The guest's uid and gid in a user namespace. As 0 it could undo read-only mounts.
pub const GUEST_ID: u32 = 1000;

const SYSTEM: &[&str] =
    &["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/nix/store"];

pub fn launch(plan: &str) -> u8 {
    try_launch(plan).unwrap_or_else(|error| {
        eprintln!("{error:#}");
        NOT_OBSERVED
    })
}

fn try_launch(path: &str) -> Result<u8> {
    let plan: Plan = serde_json::from_slice(&std::fs::read(path)?)?;
    enter_own_mounts(&plan)?;
    set_parent_process_death_signal(Some(Signal::KILL))?;
    anyhow::ensure!(
        getppid().map(|id| id.as_raw_nonzero().get() as u32) == Some(plan.parent),
        "the run has ended"
    );
    umask(rustix::fs::Mode::from_raw_mode(0o022));

    let mut root = Root { container: Container::empty(), read_only: Vec::new() };
    root.isolate(&plan);
    root.mount_system();
    root.mount_planned(&plan);
    root.add_empty_directories(&plan);
    let Root { container, read_only } = root;
    // SAFETY: this process has one thread, so the forked child may run any Rust code.
    let mut init = unsafe { container.command_from_closure(move || init::run(&plan, &read_only)) };
    let status = init.status()?;
    anyhow::ensure!(status.exit_code.is_some(), "{}", status.reason);
    Ok(status.code as u8)
}

/// Puts the guest's `/` in memory. Its many mount points are slow to make and to remove on a disk.
fn enter_own_mounts(plan: &Plan) -> Result<()> {
    let (uid, gid) = (geteuid().as_raw(), getegid().as_raw());
    let user = if plan.spare_id.is_none() { UnshareFlags::NEWUSER } else { UnshareFlags::empty() };
    // SAFETY: the table of descriptors is not among what is unshared.
    unsafe { unshare_unsafe(user | UnshareFlags::NEWNS) }.context("cannot unshare")?;
    if plan.spare_id.is_none() {
        for (file, text) in [
            ("uid_map", format!("{GUEST_ID} {uid} 1")),
            ("setgroups", "deny".into()),
            ("gid_map", format!("{GUEST_ID} {gid} 1")),
        ] {
            std::fs::write(format!("/proc/self/{file}"), text).context(file)?;
        }
    }
    mount_change("/", MountPropagationFlags::PRIVATE | MountPropagationFlags::REC)
        .and_then(|()| mount("tmpfs", plan.root.as_str(), "tmpfs", MountFlags::NOSUID, c"mode=755"))
        .context("cannot mount the root")
}

struct Root {
    container: Container,
    /// For init to seal, submounts included.
    read_only: Vec<String>,
}

impl Root {
    fn isolate(&mut self, plan: &Plan) {
        use Namespace::{Cgroup, Ipc, Mount, Network, Pid, Uts};

        let container = &mut self.container;
        [Mount, Pid, Network, Ipc, Uts, Cgroup]
            .into_iter()
            .for_each(|kind| _ = container.unshare(kind));
        // The fallback may drop a bind's read-only flag, which is why init seals them all.
        container.rootdir(&plan.root).runctl(Runctl::MountFallback).hostname(machine::HOST_NAME);
        container.procfsmount("/proc").devfsmount("/dev");
        for path in ["/tmp", "/var/tmp", "/run", "/dev/shm"] {
            let size = format!("size={},mode=1777", plan.memory_bytes / 2);
            container.mount(
                "tmpfs",
                path,
                "tmpfs",
                MountOptions::NOSUID | MountOptions::NODEV,
                Some(size),
            );
        }
        machine::make_up(container, plan.spare_id.unwrap_or(GUEST_ID));
    }

    fn mount_system(&mut self) {
        for path in SYSTEM.iter().map(Utf8Path::new) {
            match path.read_link_utf8() {
                Ok(original) => drop(self.container.symlink(original.as_str(), path.as_str())),
                Err(_) => self.bind_read_only(path, path),
            }
        }
        machine::shared().for_each(|path| self.bind_read_only(&path, &path));
    }

    fn mount_planned(&mut self, plan: &Plan) {
        let mut binds: Vec<_> = plan.read_only.iter().collect();
        binds.sort_by_key(|(_, target)| target);
        binds.into_iter().for_each(|(source, target)| self.bind_read_only(source, target));
        for (source, target) in &plan.writable {
            self.container.bindmount_rw(source.as_str(), target.as_str());
        }
        for Overlay { lower, upper, work, target, redirects } in &plan.overlays {
            let [lower, upper, work] = [lower, upper, work].map(|path| {
                path.as_str().replace('\\', r"\\").replace(',', r"\,").replace(':', r"\:")
            });
            // `volatile` spares a sync of the whole disk for a layer that is about to be removed.
            let xattrs = if plan.spare_id.is_none() { ",userxattr" } else { "" };
            let redirect = if *redirects { ",redirect_dir=on" } else { "" };
            let options = format!(
                "lowerdir={lower},upperdir={upper},workdir={work},volatile{xattrs}{redirect}"
            );
            self.container.mount(
                "overlay",
                target.as_str(),
                "overlay",
                MountOptions::NOSUID,
                Some(options),
            );
        }
        for (path, original) in &plan.links {
            if let Some(parent) = path.parent()
                && !self.covers(path)
            {
                self.container
                    .dir(parent.as_str(), 0o755)
                    .symlink(original.as_str(), path.as_str());
            }
        }
    }

    /// Except where one of the host's stands, whose mode this would set.
    fn add_empty_directories(&mut self, plan: &Plan) {
        for dir in machine::empty_directories() {
            if !self.covers(&dir) && !plan.links.iter().any(|(link, _)| dir.starts_with(link)) {
                self.container.dir(dir.as_str(), 0o755);
            }
        }
    }

    fn bind_read_only(&mut self, source: &Utf8Path, target: &Utf8Path) {
        // A mount point below another bind would be created on the host.
        if source.exists() && !self.covers(target) {
            self.container.bindmount_ro(source.as_str(), target.as_str());
            self.read_only.push(target.to_string());
        }
    }

    fn covers(&self, path: &Utf8Path) -> bool {
        let is_system_link =
            |system: &&str| path.starts_with(system) && Utf8Path::new(system).is_symlink();
        SYSTEM.iter().any(is_system_link)
            || self.read_only.iter().any(|bound| path.starts_with(bound))
    }
}

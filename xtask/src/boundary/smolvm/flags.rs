//! All that a microVM is given: its size, its image, its mounts, its network and the use of keys.

use crate::boundary::launch::{BootImage, LONGEST_SESSION, Launch, held_variable};
use crate::boundary::layout::{GUEST_OUT, GUEST_PACKAGES, GUEST_TOOLS, GUEST_WARM};
use crate::config::{Allowlist, DEFAULT_DISK_MIB, Settings, is_local_address};
use crate::exit::usage;
use crate::model::event;
use anyhow::Result;
use camino::Utf8PathBuf;
use std::time::Duration;

const DEFAULT_CPUS: u32 = 4;
const DEFAULT_MEMORY_MIB: u32 = 4096;
/// For our own work in the guest, which the user's limits leave out.
const CHORES: Duration = Duration::from_secs(3600);
/// smolvm records denials only behind an allowlist. No name under `.invalid` resolves, and every
/// address is denied besides.
const NO_HOSTS: [&str; 6] =
    ["--allow-host-pattern", "nothing.invalid", "--deny-cidr", "0.0.0.0/0", "--deny-cidr", "::/0"];

/// `lifetime` is a last resort, should both we and our watchdog die.
pub fn resources(settings: &Settings, lifetime: Duration) -> Vec<String> {
    let cores = std::thread::available_parallelism().map_or(1, |cores| cores.get() as u32);
    let cpus = settings.cpus.unwrap_or(DEFAULT_CPUS.min(cores)).to_string();
    let memory = settings.memory_mib.unwrap_or(DEFAULT_MEMORY_MIB).to_string();
    let timeout = format!("{}s", lifetime.as_secs());
    ["--cpus", &cpus, "--mem", &memory, "--timeout", &timeout].map(str::to_owned).into()
}

pub fn of_guest(launch: &Launch, image: &BootImage) -> Result<Vec<String>> {
    let settings = launch.settings;
    let later = if launch.has_terminal { LONGEST_SESSION } else { settings.evidence_budget };
    let mut args = resources(settings, settings.timeout + later + CHORES);
    // Root, whatever the image's USER is: the guest mounts and unpacks as it boots.
    args.extend(["--image", image.path.as_str(), "--user", "0"].map(str::to_owned));
    // Any other size makes smolvm prepare a new disk before it boots.
    if settings.disk_mib != DEFAULT_DISK_MIB {
        args.extend(["--storage".into(), settings.disk_mib.div_ceil(1024).to_string()]);
    }
    for (source, target) in mounts(launch, image)? {
        if source.as_str().contains(':') {
            return Err(usage(
                format!("smolvm cannot mount {source}"),
                "use a TMPDIR and a cache directory without a colon",
            ));
        }
        args.extend(["-v".into(), format!("{source}:{target}")]);
    }
    args.extend(network(&launch.hosts));
    for (index, key) in launch.secrets.held.iter().enumerate() {
        let header = key.header.as_ref().map_or(String::new(), |it| format!(":set-header={it}"));
        let (variable, hosts) = (held_variable(index), key.hosts.join(","));
        args.extend(["--credential".into(), format!("key{index}={variable}@{hosts}{header}")]);
    }
    if settings.ssh_agent {
        args.push("--ssh-agent".into());
    }
    args.extend(["-i".to_owned(), "--".to_owned()].into_iter().chain(launch.first_process()));
    Ok(args)
}

/// For a script beside the guest's own shell. With a terminal, smolvm makes one in the guest.
pub fn of_session(machine: &str, script: &str, has_terminal: bool) -> Vec<String> {
    let streams = if has_terminal { "-it" } else { "-i" };
    ["--name", machine, "--user", "0", streams, "--", "/bin/sh", "-c", script]
        .map(Into::into)
        .into()
}

/// Nothing bounds a writable mount, so there is one only where the user asked to keep files.
fn mounts(launch: &Launch, image: &BootImage) -> Result<Vec<(Utf8PathBuf, String)>> {
    let Launch { settings, shares, layout, layers, .. } = launch;
    let (host, guest) = (&layout.host, &layout.guest);
    let mut read_only = vec![(host.inbox.clone(), guest.inbox.to_string())];
    if let Some(warm) = layers.below() {
        read_only.push((warm.clone(), GUEST_WARM.into()));
    }
    if layout.has_secrets()? {
        read_only.push((host.secrets.clone(), guest.secrets.to_string()));
    }
    read_only.extend(image.packages.clone().map(|dir| (dir, GUEST_PACKAGES.into())));
    let tools = shares.tools.iter();
    read_only.extend(tools.map(|(name, dir)| (dir.clone(), format!("{GUEST_TOOLS}/{name}"))));
    let local_packages = shares.read_only.iter().filter(|dir| dir.is_dir());
    read_only.extend(local_packages.map(|dir| (dir.clone(), dir.to_string())));

    let mut mounts: Vec<_> =
        read_only.into_iter().map(|(source, target)| (source, target + ":ro")).collect();
    let is_building = layers.draft().is_some();
    if is_building || settings.keep {
        mounts.push((host.workspace.clone(), format!("{GUEST_OUT}/workspace")));
    }
    if is_building {
        mounts.push((host.state.clone(), format!("{GUEST_OUT}/state")));
    }
    Ok(mounts)
}

fn network(hosts: &Allowlist) -> Vec<String> {
    let mut args = Vec::new();
    for rule in &hosts.0 {
        match rule.address() {
            None if rule.host != "localhost" => {
                args.extend(["--allow-host-pattern".into(), rule.host.clone()]);
            }
            Some(address) if !is_local_address(address) => {
                let bits = if address.is_ipv4() { 32 } else { 128 };
                args.extend(["--allow-cidr".into(), format!("{address}/{bits}")]);
            }
            _ => event::warn(&format!(
                "a microVM cannot reach {rule}: only the namespace backend admits local addresses"
            )),
        }
    }
    if args.is_empty() { NO_HOSTS.map(str::to_owned).into() } else { args }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_of_only_local_addresses_is_an_empty_list() {
        let flags = |rules: &[&str]| {
            network(&Allowlist(rules.iter().map(|rule| rule.parse().unwrap()).collect()))
        };
        assert_eq!(flags(&["localhost", "127.0.0.1:80", "169.254.0.1"]), NO_HOSTS);
        assert_eq!(
            flags(&["a.test", "192.0.2.1:80"]),
            ["--allow-cidr", "192.0.2.1/32", "--allow-host-pattern", "a.test"]
        );
    }
}

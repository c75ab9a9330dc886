//! The host's side: it plans the guest's file system, serves its sockets and starts the launcher.

use super::plan::{Overlay, PROXY_SOCKET, Plan};
use super::{limits, machine};
use crate::boundary::RunDir;
use crate::boundary::clients::patiently;
use crate::boundary::egress::{Proxy, relay};
use crate::boundary::helper::role_command;
use crate::boundary::launch::{Entrance, Launch, Started};
use crate::boundary::layout::GUEST_TOOLS;
use crate::boundary::pty::Pty;
use crate::config::{HostRule, cache, var};
use crate::exit::{cannot_observe, usage};
use crate::model::event;
use crate::text::one_line;
use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};
use rustix::thread::CapabilitySet;
use std::fs;
use std::os::fd::AsRawFd;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixListener;

/// Ids that no account has, for a guest started by root. Containers often map only the second.
const SPARE_IDS: [u32; 2] = [2_000_065_533, 65_533];
const AGENT_SOCKET: &str = "/observe/agent.sock";
const TERMINAL: &str = "/dev/console";

pub struct Namespace {
    /// Root's guest runs as this uid. Anyone else's runs as themselves, in a user namespace.
    pub spare_id: Option<u32>,
}

impl Namespace {
    pub fn here() -> Self {
        let needed = CapabilitySet::SYS_ADMIN
            | CapabilitySet::NET_ADMIN
            | CapabilitySet::NET_RAW
            | CapabilitySet::SETUID
            | CapabilitySet::SETGID
            | CapabilitySet::CHOWN
            | CapabilitySet::DAC_OVERRIDE
            | CapabilitySet::SETPCAP;
        let is_mighty =
            rustix::thread::capabilities(None).is_ok_and(|sets| sets.effective.contains(needed));
        let is_mapped = |id: &u32| {
            ["uid_map", "gid_map"].iter().all(|map| {
                maps(&fs::read_to_string(format!("/proc/self/{map}")).unwrap_or_default(), *id)
            })
        };
        Self { spare_id: if is_mighty { SPARE_IDS.into_iter().find(is_mapped) } else { None } }
    }

    /// An overlay does that only for root, and not for the root of a user namespace.
    pub fn redirects_directories(&self) -> bool {
        let table = || fs::read_to_string("/proc/self/uid_map").unwrap_or_default();
        self.spare_id.is_some() && table().split_whitespace().eq(["0", "0", "4294967295"])
    }

    pub fn try_boot(&self) -> Result<()> {
        let run_dir = RunDir::create(false)?;
        let command = ["/bin/sh", "-c", "exit 0"].map(str::to_owned).into();
        let launcher = self.launcher(
            Plan { memory_bytes: default_memory(), command, ..Plan::default() },
            run_dir.path(),
        )?;
        let process =
            run_dir.start(&launcher.stdin_null().stdout_null().stderr_capture().unchecked())?;
        let output = process.wait()?.clone();
        run_dir.end(&process, std::time::Duration::ZERO);
        if output.status.success() {
            Ok(())
        } else {
            Err(boot_failure(&String::from_utf8_lossy(&output.stderr)))
        }
    }

    pub fn command(&self, launch: &Launch) -> Result<Started> {
        let Launch { settings, shares, layout, hosts, .. } = launch;
        let (host, guest) = (&layout.host, &layout.guest);
        let is_beyond_reach = |rule: &&HostRule| {
            rule.address().is_some_and(|address| address.is_ipv6() && !address.is_loopback())
        };
        for rule in hosts.0.iter().filter(is_beyond_reach) {
            event::warn(&format!("a guest cannot reach {rule}: list an IPv6 server by its name"));
        }
        let mut plan = Plan {
            links: shares.links.clone(),
            hidden: shares.hidden.iter().cloned().chain(machine::withheld()).collect(),
            replaced: shares.replaced.clone(),
            env: shares.env.clone(),
            hosts: hosts.0.iter().map(HostRule::to_string).collect(),
            memory_bytes: settings
                .memory_mib
                .map_or_else(default_memory, |mib| u64::from(mib) << 20),
            cpus: settings.cpus,
            command: launch.first_process().into(),
            ..Plan::default()
        };
        // Containers often keep the checkout in /usr/src, and all of /usr is bound.
        let private = shares.checkout.iter().cloned().chain([launch.run_dir.path().into()]);
        let private = private.chain(var("HOME").map(Into::into)).chain(cache::root());
        plan.hidden.extend(
            private.filter(|path| path.starts_with("/usr") && path.components().count() > 3),
        );
        // A mount point below a tree that the guest controls could lead anywhere on the host.
        let is_ours = |path: &Utf8PathBuf| {
            [&guest.workspace, &guest.state, &guest.inbox, &guest.secrets]
                .iter()
                .any(|own| path.starts_with(own))
        };
        let host_paths = shares.read_only.iter().filter(|path| !is_ours(path));
        plan.read_only.extend(host_paths.map(|path| (path.clone(), path.clone())));
        plan.links.retain(|(path, _)| !is_ours(path));
        plan.read_only.extend(
            shares
                .tools
                .iter()
                .map(|(name, dir)| (dir.clone(), Utf8Path::new(GUEST_TOOLS).join(name))),
        );
        plan.read_only.push((host.inbox.clone(), guest.inbox.clone()));
        plan.writable.push((host.secrets.clone(), guest.secrets.clone()));
        for (name, upper, target) in
            [("workspace", &host.workspace, &guest.workspace), ("state", &host.state, &guest.state)]
        {
            let Some(warm) = launch.layers.below() else {
                plan.writable.push((upper.clone(), target.clone()));
                continue;
            };
            let work = layout.dir.join(format!("{name}-work"));
            fs::create_dir(&work)?;
            plan.overlays.push(Overlay {
                lower: warm.join(name),
                upper: upper.clone(),
                work,
                redirects: self.redirects_directories(),
                target: target.clone(),
            });
        }
        if settings.ssh_agent {
            share_ssh_agent(listen(&host.inbox, AGENT_SOCKET)?)?;
            plan.env.insert("SSH_AUTH_SOCK".into(), AGENT_SOCKET.into());
        }
        let mut entrance = Entrance::Pipes;
        if launch.has_terminal {
            let pty = Pty::open()?;
            layout.owner.give(&pty.path)?;
            plan.writable.push((pty.path.clone(), TERMINAL.into()));
            entrance = Entrance::Terminal(pty, TERMINAL.into());
        }
        let proxy = Proxy::serve(
            listen(&host.inbox, PROXY_SOCKET)?,
            hosts.clone(),
            settings.allow_hosts.clone(),
        );
        Ok(Started {
            command: self.launcher(plan, &layout.dir)?,
            incidents: Box::new(move |_| proxy.incidents().clone()),
            disk: [&host.workspace, &host.state, &host.secrets].map(Clone::clone).into(),
            entrance,
        })
    }

    fn launcher(&self, plan: Plan, dir: &Utf8Path) -> Result<duct::Expression> {
        let plan = Plan {
            parent: std::process::id(),
            root: dir.join("root"),
            spare_id: self.spare_id,
            ..plan
        };
        fs::create_dir(&plan.root)?;
        fs::set_permissions(&plan.root, fs::Permissions::from_mode(0o755))?;
        let path = dir.join("plan.json");
        fs::write(&path, serde_json::to_vec(&plan)?)?;
        let (program, args) = role_command("launcher")?;
        // Init is a fork of the launcher, so the launcher's environment would be the guest's to read.
        Ok(duct::cmd(program, args.into_iter().chain([path.as_str()]))
            .full_env(Vec::<(String, String)>::new()))
    }
}

/// Whether a `uid_map` or `gid_map` holds this id.
fn maps(table: &str, id: u32) -> bool {
    let numbers: Vec<u64> = table.split_whitespace().filter_map(|word| word.parse().ok()).collect();
    numbers.as_chunks::<3>().0.iter().any(|row| (row[0]..row[0] + row[2]).contains(&id.into()))
}

/// Half of this machine's.
fn default_memory() -> u64 {
    let info = fs::read_to_string("/proc/meminfo").unwrap_or_default();
    limits::field(&info, "MemTotal:").map_or(4 << 30, |kib| kib * 1024 / 2)
}

/// A socket in the inbox, which the guest knows as `guest_path`.
fn listen(inbox: &Utf8Path, guest_path: &str) -> Result<UnixListener> {
    // Through a descriptor, because a socket's path must be short and TMPDIR need not be.
    let dir = fs::File::open(inbox)?;
    let path = format!(
        "/proc/self/fd/{}/{}",
        dir.as_raw_fd(),
        Utf8Path::new(guest_path).file_name().unwrap_or_default()
    );
    let listener = UnixListener::bind(&path).context("cannot make a socket in TMPDIR")?;
    fs::set_permissions(&path, fs::Permissions::from_mode(0o666))?;
    Ok(listener)
}

/// Relays rather than binds, since an agent turns away a client with another uid.
fn share_ssh_agent(listener: UnixListener) -> Result<()> {
    let agent = var("SSH_AUTH_SOCK").ok_or_else(|| {
        usage("--ssh-agent needs SSH_AUTH_SOCK", "start ssh-agent and add your key")
    })?;
    std::thread::spawn(move || {
        for client in patiently(listener.incoming()) {
            if let Ok(agent) = std::os::unix::net::UnixStream::connect(&agent) {
                let _ = std::thread::Builder::new().spawn(move || relay(&client, &agent));
            }
        }
    });
    Ok(())
}

pub fn boot_failure(log: &str) -> anyhow::Error {
    let setting = |name: &str| {
        fs::read_to_string(format!("/proc/sys/{name}")).unwrap_or_default().trim().to_owned()
    };
    let hint = if setting("kernel/apparmor_restrict_unprivileged_userns") == "1" {
        "AppArmor restricts user namespaces here: give this program a profile that allows `userns`, or use smolvm"
    } else if setting("user/max_user_namespaces") == "0"
        || setting("kernel/unprivileged_userns_clone") == "0"
    {
        "user namespaces are turned off on this machine: ask its administrator, or use smolvm"
    } else {
        "it needs Linux 5.12 or later and user namespaces, which AppArmor or a container's seccomp profile may deny; run `cargo xtask doctor`"
    };
    cannot_observe(
        format!("the namespace sandbox did not start, so nothing ran: {}", one_line(log, 600)),
        hint,
    )
}

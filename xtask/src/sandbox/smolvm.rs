//! The microVM backend: one ephemeral `smolvm machine run` for each guest.

use super::boot::{Launch, child_environment};
use super::guest::Ledger;
use super::layout::{GUEST_TOOLS, GUEST_WARM};
use super::warm::Layers;
use super::{Incidents, RunDir};
use crate::config::{HostRule, Settings, cache, endpoint_of};
use crate::exit::{cannot_observe, usage};
use crate::text::{one_line, quote_all, terminal};
use anyhow::Result;
use camino::Utf8Path;
use std::io::Read;
use std::path::PathBuf;
use std::time::Duration;

/// The version that the flags used here were checked against.
const OLDEST: [u32; 2] = [1, 37];
const DEFAULT_CPUS: u32 = 4;
const DEFAULT_MEMORY_MIB: u32 = 4096;
const TRIAL_LIMIT: Duration = Duration::from_secs(180);
const TRIALS: &str = "smolvm-boots-v1";
const BOOTED: &str = "the-guest-is-up";
const GO_ON: &str =
    "run `cargo xtask doctor`; or, on Linux, accept a shared kernel with --backend namespace";

#[derive(Clone)]
pub struct Smolvm {
    program: PathBuf,
    pub version: String,
}

impl Smolvm {
    pub fn find() -> Result<Self> {
        let install = "install smolvm 1.37 or later (github.com/smol-machines/smolvm); or, on Linux, accept a shared kernel with --backend namespace";
        let program = which::which("smolvm")
            .map_err(|_| cannot_observe("smolvm is not installed", install))?;
        let mut smolvm = Self { program, version: String::new() };
        let said = smolvm.query(&["--version"]).unwrap_or_default();
        let version = said
            .split_whitespace()
            .map(|word| word.trim_start_matches('v'))
            .find(|word| word.starts_with(|c: char| c.is_ascii_digit()));
        smolvm.version = one_line(version.unwrap_or_default(), 40);
        let numbers: Vec<u32> =
            smolvm.version.split('.').map_while(|part| part.parse().ok()).collect();
        match numbers.get(..2) {
            Some(numbers) if numbers >= &OLDEST[..] => Ok(smolvm),
            Some(_) => {
                Err(cannot_observe(format!("smolvm {} is too old", smolvm.version), install))
            }
            None => Err(cannot_observe("`smolvm --version` gives no version", install)),
        }
    }

    fn cli<S: AsRef<std::ffi::OsStr>>(&self, args: &[S]) -> duct::Expression {
        // As root, smolvm would switch to a uid that cannot read our 0700 directory, and open
        // the home directory to others so that it can reach its own files.
        duct::cmd(&self.program, args.iter().map(AsRef::as_ref))
            .env("SMOLVM_VM_UID_DROP", "off")
            .full_env(child_environment())
    }

    fn query(&self, args: &[&str]) -> Option<String> {
        let child = self.cli(args).stdin_null().stdout_capture().stderr_null().start().ok()?;
        let output = child
            .wait_timeout(Duration::from_secs(30))
            .ok()?
            .map(|output| String::from_utf8_lossy(&output.stdout).into());
        let _ = child.kill();
        output
    }

    /// Only a boot proves that a machine can run smolvm.
    pub fn try_boot(&self, settings: &Settings) -> Result<()> {
        let run_dir = RunDir::create(false)?;
        let image = settings
            .forced_image
            .as_ref()
            .or(settings.image.as_ref())
            .filter(|image| Utf8Path::new(image).exists());
        self.ask(&run_dir, settings, image.map_or("", String::as_str), "true")?;
        cache::remember(TRIALS, &self.identity(), BOOTED);
        Ok(())
    }

    /// Spares later runs the trial, until a boot fails.
    pub fn has_booted_before(&self) -> bool {
        cache::recall(TRIALS, &self.identity()).as_deref() == Some(BOOTED)
    }

    pub fn boot_failure(&self, log: &str) -> anyhow::Error {
        if self.has_booted_before() {
            cache::remember(TRIALS, &self.identity(), "");
        }
        explain_boot_failure(log)
    }

    fn identity(&self) -> String {
        format!("{} {}", self.program.display(), self.version)
    }

    /// Runs a script of ours in a short boot of `image`, with no mounts, and returns its output.
    pub fn ask(
        &self,
        run_dir: &RunDir,
        settings: &Settings,
        image: &str,
        script: &str,
    ) -> Result<String> {
        let mut args = machine_args(settings, image, TRIAL_LIMIT)?;
        args.extend(
            ["--", "/bin/sh", "-c", &format!("echo {BOOTED}\n{script}")].map(str::to_owned),
        );
        let log = run_dir.subdir("trial")?.join("log");
        let process = run_dir.start(
            &self
                .cli(&args)
                .stdin_null()
                .stderr_path(log.with_extension("err"))
                .stdout_path(&log)
                .unchecked(),
        )?;
        run_dir.end(&process, TRIAL_LIMIT.max(settings.timeout));
        let read = |path: &Utf8Path| -> Result<String> {
            let mut bytes = Vec::new();
            std::fs::File::open(path)?.take(1 << 20).read_to_end(&mut bytes)?;
            Ok(String::from_utf8_lossy(&bytes).into())
        };
        match read(&log)?.split_once(&format!("{BOOTED}\n")) {
            Some((_, answer)) => Ok(answer.into()),
            None => Err(self.boot_failure(&read(&log.with_extension("err"))?)),
        }
    }

    /// The mirrors that the image's own package manager uses, if there are packages to install.
    pub fn package_hosts(
        &self,
        run_dir: &RunDir,
        settings: &Settings,
        image: &str,
    ) -> Result<Vec<HostRule>> {
        const NOTES: &str = "package-hosts-v1";
        if settings.packages.is_empty() {
            return Ok(Vec::new());
        }
        let script = "cat /etc/apt/sources.list /etc/apt/sources.list.d/* /etc/apk/repositories 2>/dev/null | grep -v '^ *#'";
        let sources = cache::recall(NOTES, image)
            .map_or_else(|| self.ask(run_dir, settings, image, script), Ok)?;
        cache::remember(NOTES, image, &sources);
        Ok(sources.split_whitespace().filter_map(endpoint_of).collect())
    }

    pub(super) fn command(&self, launch: &Launch) -> Result<(duct::Expression, Ledger)> {
        let Launch { sandbox, spec, layout, layers, hosts, .. } = launch;
        let settings = sandbox.settings;
        // A last resort, should both we and our watchdog die.
        let lifetime = settings.timeout + settings.evidence_budget + TRIAL_LIMIT;
        let mut args = machine_args(settings, &spec.image, lifetime)?;
        let mut flag = |name: &str, value: String| args.extend([name.to_owned(), value]);
        // Any other size makes smolvm prepare a new disk before it boots.
        if settings.disk_mib != crate::config::DEFAULT_DISK_MIB {
            flag("--storage", settings.disk_mib.div_ceil(1024).to_string());
        }

        let (host, guest) = (&layout.host, &layout.guest);
        let mut mounts = vec![(host.inbox.clone(), format!("{}:ro", guest.inbox))];
        match layers {
            Layers::Over(warm) => mounts.push((warm.dir.clone(), format!("{GUEST_WARM}:ro"))),
            Layers::Cold => mounts.push((host.workspace.clone(), guest.workspace.to_string())),
            Layers::Building(_) => mounts.extend([
                (host.workspace.clone(), guest.workspace.to_string()),
                (host.state.clone(), guest.state.to_string()),
            ]),
        }
        if host.secrets.read_dir()?.next().is_some() {
            mounts.push((host.secrets.clone(), guest.secrets.to_string()));
        }
        mounts.extend(
            spec.tools.iter().map(|(name, dir)| (dir.clone(), format!("{GUEST_TOOLS}/{name}:ro"))),
        );
        let local_packages = launch.registries.read_only.iter().filter(|dir| dir.is_dir());
        mounts.extend(local_packages.map(|dir| (dir.clone(), format!("{dir}:ro"))));
        for (source, target) in mounts {
            if source.as_str().contains(':') {
                return Err(usage(
                    format!("smolvm cannot mount {source}"),
                    "use a TMPDIR and a cache directory without a colon",
                ));
            }
            flag("-v", format!("{source}:{target}"));
        }

        // With no such flag the machine has no network at all.
        for rule in &hosts.0 {
            match rule.address() {
                None if rule.host != "localhost" => flag("--allow-host-pattern", rule.host.clone()),
                Some(address) if !crate::config::is_local_address(address) => {
                    flag(
                        "--allow-cidr",
                        format!("{address}/{}", if address.is_ipv4() { 32 } else { 128 }),
                    );
                }
                _ => terminal::warn(&format!(
                    "a microVM cannot reach {rule}: only the namespace backend admits local addresses"
                )),
            }
        }
        if !settings.packages.is_empty() {
            flag("--init", install_script(&settings.packages)?);
        }
        args.extend(settings.ssh_agent.then(|| "--ssh-agent".to_owned()));
        args.extend(["-i".to_owned(), "--".to_owned()].into_iter().chain(launch.command.clone()));

        let (smolvm, has_network) = (self.clone(), !hosts.0.is_empty());
        let ledger = move |boot_log: &str| {
            if has_network { smolvm.denials(boot_log) } else { Incidents::default() }
        };
        Ok((self.cli(&args), Box::new(ledger)))
    }

    /// The record exists only while the machine runs.
    fn denials(&self, boot_log: &str) -> Incidents {
        let mut words = boot_log.split(|c: char| !c.is_ascii_alphanumeric() && c != '-');
        let listing = words
            .find(|word| word.starts_with("vm-"))
            .and_then(|name| self.query(&["machine", "egress-events", "--name", name, "--json"]));
        let events: Vec<serde_json::Value> =
            serde_json::from_str(&listing.unwrap_or_default()).unwrap_or_default();
        let mut incidents = Incidents::default();
        events
            .iter()
            .filter_map(|event| event["dest"].as_str())
            .for_each(|host| incidents.deny(host.trim_end_matches('.')));
        incidents
    }
}

/// An empty `image` boots smolvm's own small system.
fn machine_args(settings: &Settings, image: &str, lifetime: Duration) -> Result<Vec<String>> {
    let cores = std::thread::available_parallelism().map_or(1, |cores| cores.get() as u32);
    let cpus = settings.cpus.unwrap_or(DEFAULT_CPUS.min(cores)).to_string();
    let memory = settings.memory_mib.unwrap_or(DEFAULT_MEMORY_MIB).to_string();
    let timeout = format!("{}s", lifetime.as_secs());
    let mut args = vec!["machine", "run", "--cpus", &cpus, "--mem", &memory, "--timeout", &timeout];
    let is_path = image.starts_with(['/', '.']);
    if image.starts_with('-') || (is_path && !Utf8Path::new(image).exists()) {
        return Err(usage(
            format!("there is no image at `{image}`"),
            "name a registry reference, an archive or a directory",
        ));
    }
    let image = if is_path && Utf8Path::new(image).is_dir() && !image.ends_with('/') {
        format!("{image}/")
    } else {
        image.into()
    };
    if !image.is_empty() {
        args.extend(["--image", &image]);
        args.extend((!is_path).then_some("--oci-cache"));
    }
    Ok(args.into_iter().map(str::to_owned).collect())
}

/// smolvm runs this before the guest's command, and keeps the result for the next boot.
fn install_script(packages: &[String]) -> Result<String> {
    if let Some(option) =
        packages.iter().find(|name| !name.starts_with(|c: char| c.is_ascii_alphanumeric()))
    {
        return Err(usage(
            format!("`{option}` in `packages` is not a package's name"),
            "correct the config",
        ));
    }
    let names = quote_all(packages);
    Ok(format!(
        "if command -v apk >/dev/null; then apk add {names}; else apt-get update -qq && \
         DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends {names}; fi"
    ))
}

fn explain_boot_failure(log: &str) -> anyhow::Error {
    let lines: Vec<&str> = log.lines().filter(|line| !line.trim().is_empty()).collect();
    let said = one_line(&lines[lines.len().saturating_sub(6)..].join(" "), 900);
    let mentions = |words: &[&str]| words.iter().any(|word| log.to_lowercase().contains(word));
    let advice = if mentions(&["dns", "resolve", "lookup", "no such host"]) {
        "the image could not be pulled: check that your resolver (DNS) and VPN let smolvm look names up, or pass a local --image"
    } else if mentions(&["kvm"]) {
        "check that you can open /dev/kvm and that it can boot a guest"
    } else if mentions(&["mount", "volume", "virtiofs"]) {
        "use smolvm's own release, since builds against a system libkrun cannot mount directories"
    } else if mentions(&["pull", "manifest", "registry"]) {
        "check the image's name and that its registry can be reached, or pass a local --image"
    } else {
        "check that smolvm can boot a machine here"
    };
    cannot_observe(
        format!("the microVM did not boot, so no test ran: {said}"),
        format!("{advice}; {GO_ON}"),
    )
}

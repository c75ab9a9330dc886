//! Merges flags, the environment and the config file, in that order of precedence.

use super::file::{self, BackendName, ConfigFile, SuiteConfig};
use super::hosts::{Allowlist, HostRule};
use super::policy::Policy;
use super::route::Route;
use super::variables::{is_our_credential, is_variable_name, number, switch, var};
use crate::exit::usage;
use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use std::num::NonZeroU32;
use std::time::Duration;
use zeroize::Zeroizing;

const DEFAULT_TIMEOUT_SECS: u32 = 1500;
const DEFAULT_HANG_SECS: u32 = 35;
const DEFAULT_RERUNS: u32 = 3;
/// The same as smolvm's own.
pub const DEFAULT_DISK_MIB: u32 = 20 * 1024;
const DEFAULT_CACHE_MIB: u32 = 10 * 1024;

#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Sandbox")]
pub struct SandboxFlags {
    /// Use this sandbox and no other
    #[arg(long, value_name = "NAME", ignore_case = true)]
    pub backend: Option<BackendName>,
    /// Also let the guest reach NAME, *.NAME or ADDRESS:PORT (repeatable)
    #[arg(long, value_name = "HOST")]
    pub allow_host: Vec<HostRule>,
    /// Forward this variable to the guest (repeatable)
    #[arg(long, value_name = "NAME")]
    pub env: Vec<String>,
    /// The microVM's image: a reference, an archive or a directory
    #[arg(long)]
    pub image: Option<String>,
    /// Processors for the guest
    #[arg(long, value_name = "N")]
    pub cpus: Option<NonZeroU32>,
    /// Memory for the guest
    #[arg(long, value_name = "MIB")]
    pub mem: Option<NonZeroU32>,
    /// Time limit for set-up and tests [default: 1500]
    #[arg(long, value_name = "SECS")]
    pub timeout: Option<NonZeroU32>,
    /// Let the guest use your SSH agent, for private dependencies
    #[arg(long)]
    pub ssh_agent: bool,
    /// Start from nothing: use no warm cache and no remembered trial
    #[arg(long)]
    pub cold: bool,
    /// Keep the staging directory, without its secrets
    #[arg(long)]
    pub keep: bool,
    /// Show the guest's output as it comes
    #[arg(short, long)]
    pub verbose: bool,
    /// Read this file in place of .cargo/observe.toml
    #[arg(long, value_name = "FILE")]
    pub config: Option<Utf8PathBuf>,
    /// Approve the config's sandbox settings, without the prompt
    #[arg(long)]
    pub trust_config: bool,
}

#[derive(Clone, Debug)]
pub struct Settings {
    pub config_path: Utf8PathBuf,
    pub flags: SandboxFlags,
    pub policy: Policy,
    /// The part of `policy` that comes from a commit, and not from the checkout's file.
    pub borrowed: Policy,
    pub enabled: Option<bool>,
    /// In order of preference, if a flag or the config names any.
    pub backends: Option<Vec<BackendName>>,
    /// Hosts that the user listed.
    pub allow_hosts: Allowlist,
    /// `AI_SANDBOX_ALLOW_HOSTS` is set, so nothing is added to `allow_hosts`.
    pub only_listed_hosts: bool,
    pub forwarded: Vec<String>,
    /// From a flag or variable, so it beats a suite's own image.
    pub forced_image: Option<String>,
    pub image: Option<String>,
    pub packages: Vec<String>,
    pub cpus: Option<u32>,
    pub memory_mib: Option<u32>,
    pub disk_mib: u32,
    pub timeout: Duration,
    pub reruns: u32,
    pub evidence_budget: Duration,
    /// The least time for which a test is waited for, before it is said to hang.
    pub hang: Duration,
    /// Whether any base may renew the warm cache, or none. By default a trusted one does.
    pub refresh_cache: Option<bool>,
    pub cache_mib: u32,
    pub dispatcher: Option<String>,
    pub suites: Vec<SuiteConfig>,
    /// They were read from the commit under test.
    pub has_suites_of_change: bool,
    pub ssh_agent: bool,
    pub cold: bool,
    pub keep: bool,
    pub verbose: bool,
}

impl Settings {
    /// `root` is the user's checkout, never a tree under test.
    pub fn load(root: &Utf8Path, flags: &SandboxFlags) -> Result<Self> {
        let config = ConfigFile::load(&config_path(root, flags), flags.config.is_some())?;
        Self::of(config, root, flags)
    }

    pub fn of(config: ConfigFile, root: &Utf8Path, flags: &SandboxFlags) -> Result<Self> {
        let policy = Policy::of(&config);
        let ConfigFile { sandbox, evidence, cache, suites } = config;

        let pick = |flag: Option<NonZeroU32>, name, key: Option<NonZeroU32>| -> Result<_> {
            Ok(flag.map(u32::from).or(number(name)?).or(key.map(u32::from)))
        };
        let seconds = |count: u32| Duration::from_secs(count.into());
        let timeout = pick(flags.timeout, "AI_SUITE_TIMEOUT_SECS", sandbox.timeout_secs)?
            .unwrap_or(DEFAULT_TIMEOUT_SECS);
        let replaced = std::env::var("AI_SANDBOX_ALLOW_HOSTS").ok();
        let listed = match &replaced {
            Some(list) => list.replace(',', " ").split_whitespace().map(str::to_owned).collect(),
            None => sandbox.allow_hosts.unwrap_or_default(),
        };
        // A relative image path in the file means the same from every subdirectory.
        let anchored = |image: String| match image.trim() {
            path if path.starts_with('.') => root.join(path).into_string(),
            other => other.to_owned(),
        };
        let anchor_suite =
            |suite: SuiteConfig| SuiteConfig { image: suite.image.map(anchored), ..suite };
        Ok(Self {
            config_path: config_path(root, flags),
            flags: flags.clone(),
            policy,
            borrowed: Policy::default(),
            enabled: sandbox.enabled,
            backends: flags.backend.map(|backend| vec![backend]).or(sandbox.backends),
            allow_hosts: allowlist(&listed, &flags.allow_host)?,
            only_listed_hosts: replaced.is_some(),
            forwarded: forwarded(sandbox.env.iter().flatten().chain(&flags.env))?,
            forced_image: flags.image.clone().or_else(|| var("AI_SANDBOX_IMAGE")),
            image: sandbox.image.map(anchored),
            packages: sandbox.packages.unwrap_or_default(),
            cpus: pick(flags.cpus, "AI_SANDBOX_CPUS", sandbox.cpus)?,
            memory_mib: pick(flags.mem, "AI_SANDBOX_MEM", sandbox.memory_mib)?,
            disk_mib: sandbox.disk_mib.map_or(DEFAULT_DISK_MIB, u32::from),
            timeout: seconds(timeout),
            reruns: evidence.reruns.unwrap_or(DEFAULT_RERUNS),
            evidence_budget: seconds(evidence.budget_secs.map_or(timeout, u32::from)),
            hang: seconds(evidence.hang_secs.map_or(DEFAULT_HANG_SECS, u32::from)),
            refresh_cache: cache.refresh,
            cache_mib: cache.max_mib.map_or(DEFAULT_CACHE_MIB, u32::from),
            dispatcher: sandbox.dispatcher,
            suites: suites.into_iter().map(anchor_suite).collect(),
            has_suites_of_change: false,
            ssh_agent: flags.ssh_agent,
            cold: flags.cold,
            keep: flags.keep || switch("AI_SANDBOX_KEEP")? == Some(true),
            verbose: flags.verbose,
        })
    }

    /// Those of the forwarded variables that are set.
    pub fn forwarded_values(&self) -> Vec<(String, Zeroizing<String>)> {
        let value_of = |name: &String| Some((name.clone(), std::env::var(name).ok()?.into()));
        self.forwarded.iter().filter_map(value_of).collect()
    }

    /// The backends to try, in order.
    pub fn backends_for(&self, route: Route) -> &[BackendName] {
        match (&self.backends, route) {
            (Some(named), _) => named,
            (None, Route::SandboxByDefault) => &[BackendName::Smolvm, BackendName::Namespace],
            (None, _) => &[BackendName::Smolvm],
        }
    }
}

fn config_path(root: &Utf8Path, flags: &SandboxFlags) -> Utf8PathBuf {
    flags.config.clone().unwrap_or_else(|| root.join(file::PATH))
}

fn allowlist(listed: &[String], from_flags: &[HostRule]) -> Result<Allowlist> {
    let parse = |host: &String| {
        host.parse().map_err(|why: String| usage(why, "correct AI_SANDBOX_ALLOW_HOSTS"))
    };
    let rules = listed.iter().map(parse).chain(from_flags.iter().cloned().map(Ok));
    Ok(Allowlist(rules.collect::<Result<_>>()?))
}

fn forwarded<'a>(names: impl Iterator<Item = &'a String>) -> Result<Vec<String>> {
    let mut names: Vec<String> = names.map(|name| name.trim().to_owned()).collect();
    names.sort();
    names.dedup();
    if !names.iter().all(|name| is_variable_name(name)) {
        let hint = "export the value and pass only the name";
        return Err(usage("--env takes a variable's name", hint));
    }
    if let Some(name) = names.iter().find(|name| is_our_credential(name)) {
        return Err(usage(
            format!("{name} is one of this tool's credentials, so it is never forwarded to tests"),
            "give the tests a key of their own, under another name",
        ));
    }
    Ok(names)
}

//! Chooses the boundary, and fails closed.

use super::furnish::furnish;
use super::guest::{Guest, NeverBooted};
use super::host;
use super::launch::Launch;
#[cfg(target_os = "linux")]
use super::namespace::Namespace;
use super::smolvm::Smolvm;
use super::stage::Owner;
use crate::config::{BackendName, Route, Settings};
use crate::exit;
use crate::model::{Isolation, event};
use anyhow::Result;

const ON_THE_HOST: &str =
    "code that you trust can run on this machine, with `observe --no-sandbox`";

pub enum Backend {
    Smolvm(Smolvm),
    #[cfg(target_os = "linux")]
    Namespace(Namespace),
    Host,
}

impl Backend {
    /// The first allowed backend that works here. A sandboxed route never yields the host.
    pub fn choose(route: Route, settings: &Settings) -> Result<Self> {
        if !route.is_sandboxed() {
            return Ok(Self::Host);
        }
        let (backends, mut refusals) = (settings.backends_for(route), Vec::new());
        for (index, &name) in backends.iter().enumerate() {
            // The last one proves itself with the real run. Earlier ones get a trial boot, so
            // that a guest's failure can never be what moves a run to a weaker boundary.
            let is_last = index + 1 == backends.len();
            let mut backend = Self::preflight(name);
            if !is_last && !backend.as_ref().is_ok_and(Self::has_booted_before) {
                backend = backend.and_then(|backend| backend.tried(settings));
            }
            match backend {
                Ok(backend) => {
                    for why in &refusals {
                        event::status(&format!("{why}, so the next backend is used"));
                    }
                    return Ok(backend);
                }
                Err(error) => refusals.push(error),
            }
        }
        let causes: Vec<String> = refusals.iter().map(|error| format!("{error:#}")).collect();
        let hints = refusals.iter().map(exit::hint_of).filter(|it| !it.is_empty());
        let hints: Vec<&str> = hints.chain([ON_THE_HOST]).collect();
        Err(exit::cannot_observe(
            format!("no sandbox, so nothing was run: {}", causes.join("; ")),
            hints.join("; "),
        ))
    }

    /// The checks that need no boot.
    pub fn preflight(name: BackendName) -> Result<Self> {
        match name {
            BackendName::Smolvm => Smolvm::find().map(Self::Smolvm),
            #[cfg(target_os = "linux")]
            BackendName::Namespace => Ok(Self::Namespace(Namespace::here())),
            #[cfg(not(target_os = "linux"))]
            BackendName::Namespace => {
                Err(exit::cannot_observe("the namespace backend needs Linux", "install smolvm"))
            }
        }
    }

    /// Boots an empty guest, with none of any change in it.
    pub fn tried(self, settings: &Settings) -> Result<Self> {
        match &self {
            Self::Smolvm(smolvm) => smolvm.try_boot(settings)?,
            #[cfg(target_os = "linux")]
            Self::Namespace(namespace) => namespace.try_boot()?,
            Self::Host => {}
        }
        Ok(self)
    }

    fn has_booted_before(&self) -> bool {
        matches!(self, Self::Smolvm(smolvm) if smolvm.has_booted_before())
    }

    pub fn isolation(&self) -> Isolation {
        match self {
            Self::Smolvm(_) => Isolation::Microvm,
            #[cfg(target_os = "linux")]
            Self::Namespace(_) => Isolation::Namespace,
            Self::Host => Isolation::None,
        }
    }

    pub fn describe(&self) -> String {
        match self {
            Self::Smolvm(smolvm) => format!("microVM (smolvm {})", smolvm.version),
            #[cfg(target_os = "linux")]
            Self::Namespace(_) => "namespace sandbox (shares this machine's kernel)".into(),
            Self::Host => "none: unsandboxed, on this machine".into(),
        }
    }

    pub fn owner(&self) -> Owner {
        match self {
            #[cfg(target_os = "linux")]
            Self::Namespace(namespace) => Owner(namespace.spare_id),
            _ => Owner(None),
        }
    }

    /// Whether a guest can rename a directory that it has from the warm cache.
    pub fn renames_cached_directories(&self) -> bool {
        match self {
            #[cfg(target_os = "linux")]
            Self::Namespace(namespace) => namespace.redirects_directories(),
            _ => true,
        }
    }

    /// Returns once the guest's shell is up.
    pub fn start<'a>(&self, launch: &Launch<'a>) -> Result<Guest<'a>> {
        furnish(launch)?;
        let start = |started, explain: fn(&str) -> anyhow::Error| {
            Guest::start(launch, started, launch.settings.timeout).map_err(|error| {
                error.downcast().map_or_else(|other| other, |NeverBooted(log)| explain(&log))
            })
        };
        match self {
            Self::Smolvm(smolvm) => smolvm.start(launch),
            #[cfg(target_os = "linux")]
            Self::Namespace(namespace) => {
                use {super::WarmCacheUnusable, crate::text::one_line};
                let explain = match launch.layers.below() {
                    // Not every file system can hold an overlay's upper layer.
                    Some(_) => |log: &str| WarmCacheUnusable(one_line(log, 400)).into(),
                    None => super::namespace::boot_failure,
                };
                start(namespace.command(launch)?, explain)
            }
            Self::Host => start(host::command(launch)?, |log| {
                exit::cannot_observe(format!("cannot start a shell: {log}"), "check /bin/sh")
            }),
        }
    }
}

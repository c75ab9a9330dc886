//! Starts an empty guest on each backend.

use super::kernel;
use crate::boundary::Backend;
use crate::config::{BackendName, Route, Settings};
use crate::exit::cannot_observe;
use crate::model::event;
use crate::output::Checklist;
use std::path::Path;

const IS_LINUX: bool = cfg!(target_os = "linux");
const MICROVM_LIMITS: &str = "caps processors, memory and disk; has a kernel of its own";
const NAMESPACE_LIMITS: &str = "shares this kernel; memory, processes and disk are watched, so a burst can pass their limits; cannot cap I/O, or processors for a guest that resets its affinity";

/// Returns the backend that a run would use. `only` leaves the other one untried.
pub fn check(
    list: &mut Checklist,
    settings: &Settings,
    only: Option<BackendName>,
) -> Option<Backend> {
    let (mut microvm, mut namespace) = match only {
        Some(BackendName::Smolvm) => (start_microvm(list, settings), None),
        Some(BackendName::Namespace) => (None, start_namespace(list, settings)),
        None if IS_LINUX => (start_microvm(list, settings), start_namespace(list, settings)),
        None => (start_microvm(list, settings), None),
    };
    let fix = if namespace.is_some() {
        "mend smolvm, or accept a shared kernel: pass --backend namespace, or set backends = [\"smolvm\", \"namespace\"] under [sandbox]"
    } else {
        "follow a fix above"
    };
    let is_asked_for = settings.enabled == Some(true);
    let route = if is_asked_for { Route::Sandbox } else { Route::SandboxByDefault };
    let lacks_microvm = microvm.is_none();
    let chosen = settings.backends_for(route).iter().find_map(|name| match name {
        BackendName::Smolvm => microvm.take(),
        BackendName::Namespace => namespace.take(),
    });
    let none = || cannot_observe("no backend that the config allows starts here", fix);
    list.require("boundary", chosen.as_ref().map(Backend::describe).ok_or_else(none));
    if chosen.is_some() && lacks_microvm && settings.backends.is_none() {
        let cause = "--sandbox, exec, warm and the hook need a microVM";
        list.advise("boundary", Err(cannot_observe(cause, fix)));
    }
    chosen
}

fn start_microvm(list: &Checklist, settings: &Settings) -> Option<Backend> {
    let found = Backend::preflight(BackendName::Smolvm);
    list.advise("smolvm", found.as_ref().map(version_of));
    let started = found.ok().map(|backend| {
        event::status("booting an empty microVM");
        backend.tried(settings)
    });
    if IS_LINUX {
        match (&started, kernel::kvm_access(Path::new("/dev/kvm"))) {
            (Some(Err(_)), Ok(_)) => list.advise("KVM", Err(kernel::kvm_cannot_boot())),
            (None, Ok(text)) => list.note("KVM", &format!("{text}, but only a boot proves it")),
            (_, access) => list.advise("KVM", access),
        }
    }
    report(list, "microVM", started?, MICROVM_LIMITS)
}

fn start_namespace(list: &Checklist, settings: &Settings) -> Option<Backend> {
    let started = Backend::preflight(BackendName::Namespace).and_then(|it| it.tried(settings));
    match kernel::user_namespaces(Path::new("/proc/sys")) {
        _ if !IS_LINUX => {}
        Err(why) if started.is_ok() => {
            list.note("userns", &format!("{why}, but not for this user"))
        }
        finding => list.advise("userns", finding),
    }
    report(list, "namespace", started, NAMESPACE_LIMITS)
}

fn report(
    list: &Checklist,
    topic: &str,
    started: anyhow::Result<Backend>,
    limits: &str,
) -> Option<Backend> {
    list.advise(topic, started.as_ref().map(|_| "started a guest".into()));
    if started.is_ok() {
        list.note("", limits);
    }
    started.ok()
}

fn version_of(backend: &Backend) -> String {
    match backend {
        Backend::Smolvm(smolvm) => smolvm.version.clone(),
        other => other.describe(),
    }
}

//! What Linux lets this user do, for each backend.

use crate::exit::cannot_observe;
use anyhow::Result;
use std::io::ErrorKind;
use std::path::Path;

/// Opening the device proves little: see [`kvm_cannot_boot`].
pub fn kvm_access(device: &Path) -> Result<String> {
    let name = device.display();
    let Err(error) = std::fs::File::options().read(true).write(true).open(device) else {
        return Ok(format!("{name} opens"));
    };
    let fix = if error.kind() == ErrorKind::PermissionDenied {
        "join its group (`sudo usermod -aG kvm $USER`) and log in again"
    } else {
        "turn on virtualisation in the firmware, or nested virtualisation for this VM; a container needs --device /dev/kvm"
    };
    Err(cannot_observe(format!("cannot open {name}: {error}"), fix))
}

/// For a guest that had no image, mount or network, so that little else can be at fault.
pub fn kvm_cannot_boot() -> anyhow::Error {
    cannot_observe(
        "/dev/kvm opens, but even an empty guest does not boot on it",
        "this machine is probably a VM or container with incomplete nested virtualisation: use one with full KVM, or accept a shared kernel with --backend namespace",
    )
}

/// `settings` is `/proc/sys`.
pub fn user_namespaces(settings: &Path) -> Result<String> {
    let holds = |name, value| {
        std::fs::read_to_string(settings.join(name)).is_ok_and(|text| text.trim() == value)
    };
    if holds("kernel/apparmor_restrict_unprivileged_userns", "1") {
        let fix =
            "give this program a profile in /etc/apparmor.d with `flags=(unconfined) { userns, }`";
        return Err(cannot_observe("AppArmor restricts user namespaces", fix));
    }
    if holds("kernel/unprivileged_userns_clone", "0") {
        let fix = "run `sudo sysctl kernel.unprivileged_userns_clone=1`";
        return Err(cannot_observe("only root may make user namespaces", fix));
    }
    if holds("user/max_user_namespaces", "0") {
        let fix = "run `sudo sysctl user.max_user_namespaces=10000`";
        return Err(cannot_observe("user namespaces are turned off", fix));
    }
    Ok("neither AppArmor nor a kernel setting restricts user namespaces".into())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::output::message::describe;

    #[test]
    fn a_missing_device_gets_its_own_fix() {
        let dir = tempfile::tempdir().unwrap();
        let device = dir.path().join("kvm");
        assert!(describe(&kvm_access(&device).unwrap_err()).contains("turn on virtualisation"));
        std::fs::write(&device, "").unwrap();
        assert!(kvm_access(&device).unwrap().ends_with("kvm opens"));
    }

    #[test]
    fn each_restriction_is_named() {
        for (name, open, closed, words) in [
            ("kernel/apparmor_restrict_unprivileged_userns", "0\n", "1\n", "/etc/apparmor.d"),
            ("kernel/unprivileged_userns_clone", "1\n", "0\n", "only root"),
            ("user/max_user_namespaces", "100\n", "0\n", "turned off"),
        ] {
            let dir = tempfile::tempdir().unwrap();
            let file = dir.path().join(name);
            std::fs::create_dir(file.parent().unwrap()).unwrap();
            std::fs::write(&file, open).unwrap();
            assert!(user_namespaces(dir.path()).is_ok());
            std::fs::write(&file, closed).unwrap();
            assert!(describe(&user_namespaces(dir.path()).unwrap_err()).contains(words));
        }
    }
}

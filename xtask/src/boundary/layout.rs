//! A guest's directories, and everything that the host puts in them before it starts.

use super::RunDir;
use super::stage::Owner;
use crate::config::is_variable_name;
use crate::ecosystems::Registries;
use crate::lab::sandbox::Launch;
use crate::lab::warm::Layers;
use crate::lab::{GuestSpec, Sandbox};
use crate::model::Isolation;
use crate::text::{hide, quote};
use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};
use std::fmt::Write;
use std::fs;
use std::os::unix::fs::DirBuilderExt;
use zeroize::Zeroizing;

const BOOT_SCRIPT: &str = include_str!("guest/boot.sh");
const MICROVM_SCRIPT: &str = include_str!("guest/microvm.sh");
const SERVICE_SCRIPT: &str = include_str!("../lab/guest/service.sh");

/// The same four places, as the host or as the guest names them.
#[derive(Clone, Debug)]
pub struct Places {
    /// The tree under test.
    pub workspace: Utf8PathBuf,
    /// HOME, dependencies and build output.
    pub state: Utf8PathBuf,
    /// Read-only for the guest: scripts and later input.
    pub inbox: Utf8PathBuf,
    /// The env-file and copied logins. Removed even under `--keep`.
    pub secrets: Utf8PathBuf,
}

#[derive(Clone)]
pub struct Layout {
    /// Holds the places, and what a backend keeps for itself.
    pub dir: Utf8PathBuf,
    pub host: Places,
    pub guest: Places,
    pub owner: Owner,
    /// Random, so that no output looks like the end of a step by accident.
    pub marker: String,
}

pub const GUEST_TOOLS: &str = "/observe-tools";
pub const GUEST_WARM: &str = "/observe-warm";
pub const GUEST_PACKAGES: &str = "/observe-packages";
/// Where a microVM copies what is to outlive it.
pub const GUEST_OUT: &str = "/observe-out";

impl Layout {
    pub fn create(
        run_dir: &RunDir,
        isolation: Isolation,
        owner: Owner,
        layers: &Layers,
    ) -> Result<Self> {
        let dir = run_dir.subdir("guest")?;
        let writable = match layers {
            Layers::Building(draft) => draft,
            _ => &dir,
        };
        let host = Places {
            workspace: writable.join("workspace"),
            state: writable.join("state"),
            inbox: dir.join("inbox"),
            secrets: dir.join("secrets"),
        };
        run_dir.remove_at_end(&host.secrets)?;
        for path in
            [&host.workspace, &host.state, &host.inbox, &host.inbox.join("steps"), &host.secrets]
        {
            let mode = if *path == host.secrets { 0o700 } else { 0o755 };
            fs::DirBuilder::new()
                .mode(mode)
                .create(path)
                .with_context(|| format!("cannot create {path}"))?;
            owner.give(path)?;
        }
        let guest = match isolation {
            Isolation::None => host.clone(),
            _ => Places {
                workspace: "/workspace".into(),
                state: "/state".into(),
                inbox: "/observe".into(),
                secrets: "/secrets".into(),
            },
        };
        let marker = crate::text::digest(dir.as_str())[..24].to_owned();
        Ok(Self { dir, host, guest, owner, marker })
    }

    /// Writes a file into the inbox and returns the guest's path for it.
    pub fn send(&self, name: &str, content: impl AsRef<[u8]>) -> Result<Utf8PathBuf> {
        self.write(&self.host.inbox.join(name), content)?;
        Ok(self.guest.inbox.join(name))
    }

    fn write(&self, path: &Utf8Path, content: impl AsRef<[u8]>) -> Result<()> {
        self.make_parents(path)?;
        fs::write(path, content).with_context(|| format!("cannot write {path}"))?;
        Ok(self.owner.give(path)?)
    }

    fn make_parents(&self, path: &Utf8Path) -> Result<()> {
        let missing: Vec<&Utf8Path> =
            path.ancestors().skip(1).take_while(|dir| !dir.exists()).collect();
        anyhow::ensure!(!missing.contains(&self.dir.as_path()), "the staging directory is gone");
        Ok(missing
            .into_iter()
            .rev()
            .try_for_each(|dir| fs::create_dir(dir).and_then(|()| self.owner.give(dir)))?)
    }

    /// With `once`, the guest runs one script on its streams. Otherwise it takes steps.
    pub fn first_process(&self, once: bool) -> [String; 4] {
        let (inbox, mode) = (&self.guest.inbox, if once { "once" } else { "steps" });
        ["/bin/sh".into(), format!("{inbox}/boot.sh"), inbox.to_string(), mode.into()]
    }

    /// Writes the boot script and its settings.
    pub fn furnish(&self, launch: &Launch) -> Result<()> {
        let Launch { sandbox, spec, registries, .. } = launch;
        let isolation = sandbox.backend.isolation();
        let Places { workspace, state, inbox, .. } = &self.guest;
        let mut script = Script::default();
        script.set("marker", &self.marker);
        script.export("OBSERVE_ROOT", workspace);
        script.export("OBSERVE_HOME", state);
        script.export("OBSERVE_INBOX", inbox);
        script.export("OBSERVE_BASE", sandbox.change.base.as_ref().map_or("", |base| &base.commit));
        script.export("CI", "true");
        if isolation == Isolation::None {
            self.furnish_host(sandbox.run_dir, spec, &mut script)?;
        } else {
            self.furnish_sandbox(isolation, spec, registries, &mut script)?;
        }
        self.write_secrets(sandbox, spec, &mut script)?;
        if isolation == Isolation::Microvm {
            self.furnish_microvm(launch, &mut script)?;
        }
        self.send("settings.sh", script.0)?;
        self.send("boot.sh", BOOT_SCRIPT)?;
        self.send("service.sh", SERVICE_SCRIPT)?;
        Ok(())
    }

    fn furnish_microvm(&self, launch: &Launch, script: &mut Script) -> Result<()> {
        script.set("microvm", "1");
        script.set("out", GUEST_OUT);
        if matches!(launch.layers, Layers::Over(_)) {
            script.set("warm", GUEST_WARM);
        }
        if launch.sandbox.settings.keep && !matches!(launch.layers, Layers::Building(_)) {
            script.set("keep", "1");
        }
        if launch.packages.is_some() {
            script.set("packages", GUEST_PACKAGES);
        }
        if self.has_secrets()? {
            script.set("secrets", &self.guest.secrets);
        }
        // The official image, from any mirror.
        if launch.spec.image.rsplit('/').next().is_some_and(|name| name.starts_with("rust:")) {
            script.set("rust_image", "1");
        }
        self.send("microvm.sh", MICROVM_SCRIPT).map(drop)
    }

    pub fn has_secrets(&self) -> Result<bool> {
        Ok(self.host.secrets.read_dir()?.next().is_some())
    }

    fn furnish_host(&self, run_dir: &RunDir, spec: &GuestSpec, script: &mut Script) -> Result<()> {
        let (tools, tmp) = (self.dir.join("tools"), self.dir.join("tmp"));
        [&tools, &tmp].into_iter().try_for_each(fs::create_dir)?;
        spec.tools
            .iter()
            .try_for_each(|(name, dir)| std::os::unix::fs::symlink(dir, tools.join(name)))?;
        // No sandbox takes these scripts' processes with it, so the watchdog must.
        let groups = run_dir.subdir("processes")?.join("groups");
        run_dir.kill_at_end(&groups)?;
        script.export("OBSERVE_GROUPS", groups);
        script.export("OBSERVE_TOOLS", tools);
        script.export("TMPDIR", &tmp);
        script.export("OBSERVE_TEMPORARY", tmp);
        Ok(())
    }

    fn furnish_sandbox(
        &self,
        isolation: Isolation,
        spec: &GuestSpec,
        registries: &Registries,
        script: &mut Script,
    ) -> Result<()> {
        let has_credentials = !spec.logins.is_empty() || !spec.env.is_empty();
        let (seed, home) = match isolation {
            // Its HOME is on its own disk, so it copies the settings in as it boots.
            Isolation::Microvm => (&self.host.inbox, &self.guest.state),
            // What a CLI writes in HOME may repeat its credentials, so it must go when they go.
            _ if has_credentials => (&self.host.secrets, &self.guest.secrets),
            _ => (&self.host.state, &self.guest.state),
        };
        let home = home.join("home");
        script.set("sandboxed", "1");
        script.export("AI_SANDBOX_ACTIVE", "1");
        script.export("HOME", &home);
        script.export("CARGO_HOME", home.join(".cargo"));
        script.export("OBSERVE_GROUPS", "/run/observe-groups");
        script.export("OBSERVE_TOOLS", GUEST_TOOLS);
        script.export("TMPDIR", "/tmp");
        script.export("OBSERVE_TEMPORARY", "/tmp");
        registries.env.iter().for_each(|(name, value)| script.export(name, value));
        if let Some((bundle, names)) = &registries.certificates {
            let path = self.send("certificates.pem", bundle)?;
            names.iter().for_each(|name| script.export(name, &path));
        }
        self.send("guest", "")?;
        let settings =
            registries.home_files.iter().map(|(path, text)| (path.as_str(), text.as_str()));
        let mut files = settings.chain([(".gitconfig", "[safe]\n\tdirectory = *\n")]);
        files.try_for_each(|(path, text)| self.write(&seed.join("home").join(path), text))
    }

    fn write_secrets(
        &self,
        sandbox: &Sandbox,
        spec: &GuestSpec,
        script: &mut Script,
    ) -> Result<()> {
        let write = |name: &str, content: &[u8]| -> Result<()> {
            let path = self.host.secrets.join(name);
            self.make_parents(&path)?;
            sandbox.run_dir.write_secret(&path, content)?;
            Ok(self.owner.give(path)?)
        };
        let value_of =
            |name: &String| Some((name.clone(), Zeroizing::new(std::env::var(name).ok()?)));
        let forwarded: Vec<_> = sandbox.settings.forwarded.iter().filter_map(value_of).collect();
        forwarded.iter().filter(|(name, _)| looks_secret(name)).for_each(|(_, value)| hide(value));
        forwarded.iter().flat_map(|(_, value)| url_logins(value)).for_each(hide);
        let variables: Vec<_> = forwarded.iter().chain(&spec.env).collect();
        if !variables.is_empty() {
            write("env", &env_file(&variables)?)?;
            script.set("env_file", self.guest.secrets.join("env"));
        }
        spec.logins.iter().try_for_each(|(path, content)| write(&format!("home/{path}"), content))
    }
}

#[derive(Default)]
struct Script(String);

impl Script {
    fn set(&mut self, name: &str, value: impl AsRef<str>) {
        let _ = writeln!(self.0, "{name}={}", quote(value.as_ref()));
    }

    fn export(&mut self, name: &str, value: impl AsRef<str>) {
        if is_variable_name(name) {
            self.set(&format!("export {name}"), value);
        }
    }
}

fn looks_secret(name: &str) -> bool {
    let name = name.to_uppercase();
    ["TOKEN", "SECRET", "PASS", "KEY", "AUTH", "CREDENTIAL"].iter().any(|word| name.contains(word))
}

/// The password, or else the token, of each URL in a value.
fn url_logins(value: &str) -> impl Iterator<Item = &str> {
    let logins = value
        .split("://")
        .skip(1)
        .filter_map(|rest| Some(rest.split('/').next()?.rsplit_once('@')?.0));
    logins.map(|login| login.split_once(':').map_or(login, |(_, password)| password))
}

/// Assignments that POSIX `sh` reads back exactly.
fn env_file(variables: &[&(String, Zeroizing<String>)]) -> Result<Zeroizing<Vec<u8>>> {
    // Sized up front: growing would leave copies in freed memory.
    let room = variables.iter().map(|(name, value)| name.len() + 4 * value.len() + 16).sum();
    let mut file = Zeroizing::new(Vec::with_capacity(room));
    for (name, value) in variables {
        anyhow::ensure!(is_variable_name(name), "`{name}` is not a variable name");
        file.extend(format!("export {name}='").bytes());
        for byte in value.as_bytes() {
            file.extend(if *byte == b'\'' { br"'\''" } else { std::slice::from_ref(byte) });
        }
        file.extend(b"'\n");
    }
    Ok(file)
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(crate::testing::seeded(96))]

        #[test]
        fn any_value_survives_a_real_shell(value in "(['\"$`\\\\\n\r\t !;#*]|[^\0]){0,24}") {
            let mut script = env_file(&[&("VALUE".into(), value.clone().into())]).unwrap().to_vec();
            script.extend(format!("printf '%s|%s' \"$VALUE\" {}", quote(&value)).bytes());
            let shown = duct::cmd!("/bin/sh").full_env([("LC_ALL", "C")]).stdin_bytes(script).stdout_capture().run().unwrap();
            prop_assert_eq!(String::from_utf8(shown.stdout).unwrap(), format!("{value}|{value}"));
        }
    }
}

//! What the host writes for a guest before it starts: its boot script, settings and secrets.

use super::launch::{Launch, held_variable};
use super::layout::{GUEST_OUT, GUEST_PACKAGES, GUEST_TOOLS, GUEST_WARM, Layers, Places};
use crate::config::{hide_secrets_of, is_variable_name};
use crate::model::Isolation;
use crate::text::quote;
use anyhow::Result;
use std::fmt::Write;
use std::fs;
use zeroize::Zeroizing;

const BOOT_SCRIPT: &str = include_str!("guest/boot.sh");
const MICROVM_SCRIPT: &str = include_str!("guest/microvm.sh");
/// Tests that commit count on the user having a name and an address.
const GIT_CONFIG: &str =
    "[safe]\n\tdirectory = *\n[user]\n\tname = Guest\n\temail = guest@sandbox.invalid\n";

pub fn furnish(launch: &Launch) -> Result<()> {
    let layout = &launch.layout;
    let Places { workspace, state, inbox, .. } = &layout.guest;
    let mut script = Script::default();
    script.set("marker", &layout.marker);
    script.set("top", layout.top.as_str().trim_end_matches('/'));
    script.set("temporary", layout.temporary.join(" "));
    script.export("OBSERVE_ROOT", workspace);
    script.export("OBSERVE_HOME", state);
    script.export("OBSERVE_INBOX", inbox);
    script.export("TMPDIR", layout.top.join(layout.temporary[0]));
    script.export("CI", "true");
    if layout.isolation == Isolation::None {
        furnish_host(launch, &mut script)?;
    } else {
        furnish_sandbox(launch, &mut script)?;
    }
    write_secrets(launch, &mut script)?;
    if layout.isolation == Isolation::Microvm {
        furnish_microvm(launch, &mut script)?;
    }
    if let Some(once) = &launch.once {
        layout.send("steps/once", once)?;
    }
    layout.send("settings.sh", script.0)?;
    layout.send("prelude.sh", &launch.prelude)?;
    layout.send("boot.sh", BOOT_SCRIPT).map(drop)
}

fn furnish_host(launch: &Launch, script: &mut Script) -> Result<()> {
    let tools = launch.layout.dir.join("tools");
    fs::create_dir(&tools)?;
    fs::create_dir(launch.layout.dir.join("tmp"))?;
    for (name, dir) in &launch.shares.tools {
        std::os::unix::fs::symlink(dir, tools.join(name))?;
    }
    // No sandbox takes these scripts' processes with it, so the watchdog must.
    let groups = launch.run_dir.subdir("processes")?.join("groups");
    launch.run_dir.kill_at_end(&groups)?;
    script.export("OBSERVE_GROUPS", groups);
    script.export("OBSERVE_TOOLS", tools);
    Ok(())
}

fn furnish_sandbox(launch: &Launch, script: &mut Script) -> Result<()> {
    let Launch { layout, shares, secrets, .. } = launch;
    let has_credentials = !secrets.logins.is_empty() || !secrets.env.is_empty();
    let (on_host, in_guest) = match layout.isolation {
        // Its HOME is on its own disk, so it copies the seed in as it boots.
        Isolation::Microvm => (None, &layout.guest.state),
        // What a CLI writes in HOME may repeat its credentials, so it must go when they go.
        _ if has_credentials => (Some(&layout.host.secrets), &layout.guest.secrets),
        // An earlier guest has written there, so the host must not.
        _ if matches!(launch.layers, Layers::Advancing { .. }) => (None, &layout.guest.state),
        _ => (Some(&layout.host.state), &layout.guest.state),
    };
    script.set("sandboxed", "1");
    script.export("AI_SANDBOX_ACTIVE", "1");
    script.export("HOME", in_guest.join("home"));
    script.export("OBSERVE_GROUPS", "/run/observe-groups");
    script.export("OBSERVE_TOOLS", GUEST_TOOLS);
    layout.send("guest", "")?;
    if on_host.is_none() && layout.isolation == Isolation::Namespace {
        script.0 += "cp -R \"$OBSERVE_INBOX/seed/state/home/.\" \"$HOME\" || exit\n";
    }

    let files = shares.home_files.iter().map(|(path, text)| (path.as_str(), text.as_str()));
    for (path, text) in files.chain([(".gitconfig", GIT_CONFIG)]) {
        for dir in on_host.into_iter().chain([&layout.seed().join("state")]) {
            layout.write(&dir.join("home").join(path), text)?;
        }
    }
    Ok(())
}

fn furnish_microvm(launch: &Launch, script: &mut Script) -> Result<()> {
    script.set("microvm", "1");
    script.set("out", GUEST_OUT);
    if launch.layers.below().is_some() {
        script.set("warm", GUEST_WARM);
        script.set("overlays_tree", if launch.layers.overlays_tree() { "1" } else { "" });
    }
    if launch.settings.keep && launch.layers.draft().is_none() {
        script.set("keep", "1");
    }
    if launch.image.as_ref().is_some_and(|image| image.packages.is_some()) {
        script.set("packages", GUEST_PACKAGES);
    }
    if launch.layout.has_secrets()? {
        script.set("secrets", &launch.layout.guest.secrets);
    }
    for (index, key) in launch.secrets.held.iter().enumerate() {
        let placeholder = held_variable(index);
        if let Some(variable) = &key.variable {
            script.0 += &format!("export {variable}=${placeholder}\n");
        }
        script.0 += &format!("unset {placeholder}\n");
    }
    if !launch.secrets.held.is_empty() {
        script.0 += "interceptor=${NODE_EXTRA_CA_CERTS-}\n";
    }
    launch.layout.send("microvm.sh", MICROVM_SCRIPT).map(drop)
}

fn write_secrets(launch: &Launch, script: &mut Script) -> Result<()> {
    let layout = &launch.layout;
    let write = |name: &str, content: &[u8]| -> Result<()> {
        let path = layout.host.secrets.join(name);
        layout.make_parents(&path)?;
        launch.run_dir.write_secret(&path, content)?;
        Ok(layout.owner.give(path)?)
    };
    let forwarded = launch.settings.forwarded_values();
    forwarded.iter().for_each(|(name, value)| hide_secrets_of(name, value));
    let variables: Vec<_> = forwarded.iter().chain(&launch.secrets.env).collect();
    if !variables.is_empty() {
        write("env", &env_file(&variables)?)?;
        script.set("env_file", layout.guest.secrets.join("env"));
    }
    for (path, content) in &launch.secrets.logins {
        write(&format!("home/{path}"), content)?;
    }
    Ok(())
}

#[derive(Default)]
struct Script(String);

impl Script {
    fn set(&mut self, name: &str, value: impl AsRef<str>) {
        let _ = writeln!(self.0, "{name}={}", quote(value.as_ref()));
    }

    fn export(&mut self, name: &str, value: impl AsRef<str>) {
        self.set(&format!("export {name}"), value);
    }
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

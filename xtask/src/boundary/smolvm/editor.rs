//! Few images have an editor. smolvm's own small system has `vi`, built for the same machine.

use crate::config::var;
use std::path::{Path, PathBuf};

/// Where its archive and its installer put that system, from the program's directory and from HOME.
const BESIDE_PROGRAM: [&str; 2] = ["agent-rootfs", "../agent-rootfs"];
const IN_HOME: [&str; 2] =
    [".local/share/smolvm/agent-rootfs", "Library/Application Support/smolvm/agent-rootfs"];

/// BusyBox and the loader that it needs.
pub fn find(program: &Path) -> Option<[PathBuf; 2]> {
    let (program, home) = (program.canonicalize().ok()?, var("HOME").unwrap_or_default());
    let beside = BESIDE_PROGRAM.map(|it| program.with_file_name(it));
    let named = var("SMOLVM_AGENT_ROOTFS").map(PathBuf::from);
    let systems =
        named.into_iter().chain(beside).chain(IN_HOME.map(|it| Path::new(&home).join(it)));
    let loader = format!("lib/ld-musl-{}.so.1", std::env::consts::ARCH);
    systems
        .map(|system| [system.join("bin/busybox"), system.join(&loader)])
        .find(|files| files.iter().all(|file| file.is_file()))
}

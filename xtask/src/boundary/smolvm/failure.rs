//! Why a microVM did not boot, from what smolvm printed.

use crate::exit::cannot_observe;
use crate::text::one_line;

const GO_ON: &str =
    "run `cargo xtask doctor`; or, on Linux, accept a shared kernel with --backend namespace";
pub const STALLED: &str = "the microVM stalled as it booted";

pub fn has_stalled(log: &str) -> bool {
    log.trim_end().lines().next_back().is_some_and(|line| line.contains("did not become ready"))
}

pub fn explain(log: &str) -> anyhow::Error {
    let lines: Vec<&str> = log.lines().filter(|line| !line.trim().is_empty()).collect();
    let said = one_line(&lines[lines.len().saturating_sub(6)..].join(" "), 900);
    let mentions = |words: &[&str]| words.iter().any(|word| log.to_lowercase().contains(word));
    let advice = if has_stalled(log) {
        "run again when this machine is less busy"
    } else if mentions(&["no space left"]) {
        "free some disk space, as with `cargo xtask clean`, or raise `disk_mib`"
    } else if mentions(&["kvm"]) {
        "check that you can open /dev/kvm and that it can boot a guest"
    } else if mentions(&["archive"]) {
        "check that the image is a whole archive, as `docker save` writes it"
    } else if mentions(&["/bin/sh"]) {
        "choose an image that has a shell and the usual Unix programs"
    } else if mentions(&["mount", "volume", "virtiofs"]) {
        "use smolvm's own release, since builds against a system libkrun cannot mount directories"
    } else {
        "check that smolvm can boot a machine here"
    };
    let what = if has_stalled(log) { STALLED } else { "the microVM did not boot" };
    cannot_observe(format!("{what}, so no test ran: {said}"), format!("{advice}; {GO_ON}"))
}

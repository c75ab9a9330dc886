//! What a command says besides its report.

use super::layout::{self, Row};
use super::terminal::{DIM, ERR, GREEN, LOSS, OUT, PLAIN, RED};
use crate::exit::{cannot_observe, hint_of};
use crate::text::{count, one_line, size};
use anyhow::Error;

/// A command's answer, on stdout.
pub fn say(text: &str) {
    OUT.line(text);
}

/// Text of our own for a program to read.
pub fn for_a_program(bytes: &[u8]) {
    let _ = OUT.write_raw(bytes);
}

/// Fails if anything was lost on its way to stdout. That a reader stops early is no loss.
pub fn check_delivery() -> Result<(), Error> {
    let lost =
        |why| cannot_observe(format!("cannot write to stdout: {why}"), "check where it goes");
    LOSS.get().map(lost).map_or(Ok(()), Err)
}

pub fn error(error: &Error) {
    ERR.styled(&[(RED, "error: "), (PLAIN, &describe(error))]);
}

/// The cause, then the next step on a line of its own.
pub fn describe(error: &Error) -> String {
    match hint_of(error) {
        "" => format!("{error:#}"),
        hint => format!("{error:#}\n  hint: {hint}"),
    }
}

pub fn push_blocked(why: &str) {
    ERR.styled(&[(RED, "push blocked: "), (PLAIN, why)]);
}

pub fn secret_is_safe(proof: &str, after_json: bool) {
    let parts = [(GREEN, "The secret is safe: "), (PLAIN, proof)];
    match after_json {
        true => ERR.styled(&parts),
        false => layout::print(&[Row::blank(), Row::new(&parts)]),
    }
}

/// The rows of `--dry-run`, as label and text.
pub fn plan(rows: &[(&str, String)]) {
    for (label, text) in rows {
        OUT.styled(&[(DIM, &format!("{label:<12}")), (PLAIN, &one_line(text, 4000))]);
    }
}

pub fn prompt(heading: &str, text: &str) {
    OUT.styled(&[(DIM, &format!("\n{heading}:\n"))]);
    OUT.line(text.trim_end());
}

/// Each part of the cache is its name, its bytes, and whether it has to stay.
pub fn cleaned(parts: &[(&str, u64, bool)], dead_runs: usize, dry_run: bool) {
    let mut freed = 0;
    for &(name, bytes, stays) in parts {
        let remark = if stays { " (in use or read-only, so it stays)" } else { "" };
        say(&format!("{:>10}  {name}{remark}", size(bytes)));
        freed += if stays { 0 } else { bytes };
    }
    if dead_runs > 0 {
        say(&format!("Removed what {} left behind.", count(dead_runs, "dead run")));
    }
    say(&format!("{} {}.", if dry_run { "Would free" } else { "Freed" }, size(freed)));
}

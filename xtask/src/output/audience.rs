//! Those who read a report on another machine: in a comment, a job summary or an annotation.

use super::causes::ends;
use crate::config::var;
use crate::model::{Asked, Classification, Report};
use crate::text::without_credentials;

#[derive(Default)]
pub struct Audience {
    /// The pull request that they know the change as.
    pub pull: Option<u64>,
    asked: Option<Asked>,
    tool: String,
}

impl Audience {
    /// The change's code may have written a saved report, so that has no say in a reader's sandbox.
    pub fn of(report: &Report, pull: Option<u64>, is_saved: bool) -> Self {
        let pull = pull.or(report.asked.as_ref().and_then(|it| it.pr)).or_else(pull_of_the_job);
        let asked = report.asked.as_ref().map(|asked| {
            let asked = if is_saved { asked.without_sandbox_flags() } else { asked.clone() };
            pull.iter().fold(asked, |asked, &number| asked.for_pull(number))
        });
        // A path means nothing to them.
        let tool = if report.tool.starts_with("cargo xtask") { "cargo xtask" } else { "xtask" };
        Self { pull, asked, tool: tool.into() }
    }

    pub fn command(&self, entry: &Classification) -> Option<String> {
        Some(self.asked.as_ref()?.debug_command(&self.tool, &entry.part_of_name, &entry.suite))
    }
}

/// At most `limit` lines. Uncommitted edits may be among them, which nobody has published yet.
pub fn diff(entry: &Classification, limit: usize) -> Vec<String> {
    let diff = entry.culprit.as_ref().map_or("", |culprit| &culprit.diff);
    let lines = ends(diff, limit, 0);
    lines.iter().map(|line| without_credentials(line)).collect()
}

fn pull_of_the_job() -> Option<u64> {
    var("GITHUB_ACTIONS").filter(|it| it == "true")?;
    var("GITHUB_REF")?.strip_prefix("refs/pull/")?.split('/').next()?.parse().ok()
}

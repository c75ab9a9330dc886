//! `show`: the last report again, or one test's whole output. It runs nothing.

use crate::change::Repo;
use crate::exit::{self, usage};
use crate::output::recall::{self, Occasion};
use crate::pipeline::{self, LastReport, Picked};
use crate::text::{count, safe_line};
use anyhow::Result;

const MAX_LISTED: usize = 20;

#[derive(clap::Args)]
pub struct ShowArgs {
    /// Any part of a name that picks one test: print all its output, with the change and on the base
    #[arg(value_name = "TEST")]
    test: Option<String>,
    /// Print every failure in full, however many there are
    #[arg(long, conflicts_with = "test")]
    all: bool,
    /// Look for TEST only in this suite
    #[arg(long, value_name = "NAME", requires = "test")]
    suite: Option<String>,
}

pub fn run(args: &ShowArgs) -> Result<u8> {
    let repo = Repo::discover()?;
    let last = LastReport::of(&repo)?.ok_or_else(|| {
        let hint = format!("run `{} observe` first", pipeline::tool());
        usage("there is no report of this checkout yet", hint)
    })?;
    let head = repo.commit("HEAD");
    let commits = [&last.head, &head].map(|it| it.as_deref().unwrap_or("no commit"));
    let moved = (last.head != head).then_some(commits);
    let occasion = Occasion { time: last.time, subject: &last.subject, moved };
    let Some(part) = &args.test else {
        recall::report(&last.report, &occasion, args.all);
        return Ok(exit::OK);
    };
    match &last.pick(part, args.suite.as_deref())[..] {
        [Picked { entry: Some(entry), .. }] => recall::failure(entry, &occasion),
        [Picked { case, .. }] => recall::other_test(&case.name, case.status, &occasion),
        none_or_many => return Err(not_one(part, none_or_many)),
    }
    Ok(exit::OK)
}

fn not_one(part: &str, picked: &[Picked]) -> anyhow::Error {
    let part = safe_line(part, 200);
    let Some(first) = picked.first() else {
        let hint = format!("`{} show --all` names every failure", pipeline::tool());
        return usage(format!("no test of the last report has `{part}` in its name"), hint);
    };
    let has_suites = picked.iter().any(|it| it.suite != first.suite);
    let mut cause = format!("`{part}` fits {}:", count(picked.len(), "test"));
    for Picked { suite, case, .. } in picked.iter().take(MAX_LISTED) {
        let suite = if has_suites { format!("  (in {})", safe_line(suite, 80)) } else { "".into() };
        cause += &format!("\n    {}{suite}", safe_line(&case.name, 300));
    }
    if picked.len() > MAX_LISTED {
        cause += &format!("\n    … and {} more", picked.len() - MAX_LISTED);
    }
    usage(
        cause,
        format!("give more of the name{}", if has_suites { ", or --suite NAME" } else { "" }),
    )
}

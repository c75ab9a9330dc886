//! `show`: the last report again, or one test's whole output. It runs nothing.

use crate::change::Repo;
use crate::exit::{self, usage};
use crate::output::recall::{self, Occasion};
use crate::pipeline::{self, LastReport, Picked, not_one_test};
use crate::text::safe_line;
use anyhow::Result;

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
    let has_uncommitted_edits = last.report.uncommitted;
    let occasion =
        Occasion { time: last.time, subject: &last.subject, moved, has_uncommitted_edits };
    let Some(part) = &args.test else {
        recall::report(&last.report, &occasion, args.all);
        return Ok(exit::OK);
    };
    match &last.pick(part, args.suite.as_deref())[..] {
        [Picked { entry: Some(entry), .. }] => recall::failure(entry, &occasion),
        [Picked { case, .. }] => recall::other_test(&case.name, case.status, &occasion),
        [] => {
            let cause =
                format!("no test of the last report has `{}` in its name", safe_line(part, 200));
            return Err(usage(
                cause,
                format!("`{} show --all` names every failure", pipeline::tool()),
            ));
        }
        many => return Err(not_one_test(part, many.iter().map(|it| (it.suite, &*it.case.name)))),
    }
    Ok(exit::OK)
}

//! Where a report goes: stdout, files, a pull request, the CI service, the feedback sheet.

mod files;
mod replay;
mod simulate;

pub use replay::post_only;
pub use simulate::simulated;

use crate::change::{Change, Repo, Selector, Store};
use crate::config::{cache, var};
use crate::exit::{self, usage};
use crate::github::{self, Posted, Posting, Pull, feedback};
use crate::model::{Report, Stream, event};
use crate::output::{actions, comment, json, junit, markers, screen};
use crate::text::{digest, quote};
use anyhow::Result;
use camino::Utf8PathBuf;

/// The Bash dispatcher's status for a report that did not arrive.
const UNDELIVERED: u8 = 1;

#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Output")]
pub struct PublishFlags {
    /// Print the JSON report, and nothing else, on stdout
    #[arg(long)]
    pub json_only: bool,
    /// Also save the JSON report
    #[arg(long, value_name = "FILE")]
    pub json_out: Option<Utf8PathBuf>,
    /// Also save the results as JUnit XML
    #[arg(long, value_name = "FILE")]
    pub junit_out: Option<Utf8PathBuf>,
    /// Post one comment on the pull request: that of --pr, or the branch's
    #[arg(long)]
    pub post_comment: bool,
    /// Post the comment, then ask whether it was helpful
    #[arg(long)]
    pub submit: bool,
    /// Merge saved reports, or a directory of them, and run nothing
    #[arg(long, value_name = "FILE", num_args = 1..)]
    pub json_in: Vec<Utf8PathBuf>,
    /// Post the reports of --json-in on the pull request of --pr
    #[arg(long, requires_all = ["json_in", "pr"])]
    pub post_only: bool,
    /// Make up a report, to try the plumbing
    #[arg(long, conflicts_with = "json_in")]
    pub simulate: bool,
    /// Set by the hook and the demo: no markers for scripts, and no questions.
    #[arg(skip)]
    pub for_people: bool,
}

impl PublishFlags {
    fn posts(&self) -> bool {
        self.post_comment || self.submit || self.post_only
    }

    fn output_files(&self) -> impl Iterator<Item = &Utf8PathBuf> {
        self.json_out.iter().chain(&self.junit_out)
    }
}

pub struct Publisher {
    flags: PublishFlags,
    repo: Option<Repo>,
    pull: Option<Pull>,
    /// The pull request is what gets tested, not just where the comment goes.
    tests_pull: bool,
    dry_run: bool,
}

impl Publisher {
    /// Checks the login, the pull request and the output paths before anything runs.
    pub fn prepare(
        repo: &Repo,
        pr: Option<u64>,
        flags: &PublishFlags,
        dry_run: bool,
    ) -> Result<Self> {
        Self::new(Some(repo), pr, flags, dry_run)
    }

    fn new(
        repo: Option<&Repo>,
        pr: Option<u64>,
        flags: &PublishFlags,
        dry_run: bool,
    ) -> Result<Self> {
        github::hide_credentials();
        if flags.json_out.is_some() && flags.json_out == flags.junit_out {
            return Err(usage("--json-out and --junit-out name one file", "give each its own"));
        }
        flags.output_files().try_for_each(|path| files::check(path))?;
        let pull = match (pr, repo) {
            (Some(number), _) => Some(Pull::numbered(repo, number)?),
            (None, _) if !flags.posts() => None,
            (None, Some(repo)) => Some(Pull::of_checkout(repo)?),
            (None, None) => {
                return Err(usage("there is no pull request to post on", "pass --pr N"));
            }
        };
        Ok(Self {
            flags: flags.clone(),
            repo: repo.cloned(),
            pull,
            tests_pull: pr.is_some(),
            dry_run,
        })
    }

    /// With `--pr`, fetches its head and base into the store and points `asked` at them.
    pub fn select(&self, repo: &Repo, store: &Store, asked: Selector) -> Result<Selector> {
        match self.pull.as_ref().filter(|_| self.tests_pull) {
            Some(pull) => pull.fetch(repo, store, asked.base),
            None => Ok(asked),
        }
    }

    /// Lines for `--dry-run`, as label and text.
    pub fn plan(&self) -> Vec<(&'static str, String)> {
        let pull = self.pull.iter().map(|pull| {
            let state = if pull.is_open { "open" } else { "closed" };
            let comment = if self.flags.posts() { "gets one comment" } else { "gets no comment" };
            ("pr", format!("{} ({state}, into {}) {comment}", pull.name(), pull.base_branch))
        });
        pull.chain(self.flags.output_files().map(|path| ("saves", path.to_string()))).collect()
    }

    /// The report is printed and saved even if posting then fails.
    pub fn deliver(&self, report: &Report, change: Option<&Change>) -> Result<()> {
        if self.dry_run {
            return self.print(report);
        }
        let save = |path: &Option<Utf8PathBuf>, content: &dyn Fn() -> Result<String>| {
            path.as_ref().map_or(Ok(()), |path| files::write(path, &content()?))
        };
        let json_saved = save(&self.flags.json_out, &|| Ok(json::whole(report)?));
        let junit_saved = save(&self.flags.junit_out, &|| Ok(junit::xml(report)));
        let printed = self.print(report);
        if var("GITHUB_ACTIONS").as_deref() == Some("true") && !self.flags.for_people {
            self.tell_actions(report);
        }
        let pull = self.pull.as_ref().filter(|_| self.flags.posts());
        let posted = pull.map(|pull| self.post(pull, report, change)).transpose();
        if let (Ok(posted), true) = (&posted, self.asks()) {
            let (repo, pull, posted) = (self.repo.as_ref(), self.pull.as_ref(), posted.as_ref());
            feedback::collect(&feedback::Subject { report, repo, pull, posted });
        }
        let outcomes = [posted.map(drop), json_saved, junit_saved, printed];
        let mut errors = outcomes.into_iter().filter_map(Result::err);
        let first = errors.next();
        errors.for_each(|error| event::warn(&exit::describe(&error)));
        first.map_or(Ok(()), Err)
    }

    fn print(&self, report: &Report) -> Result<()> {
        let for_scripts = if self.flags.json_only {
            json::whole(report)?
        } else if Stream::Out.is_terminal() || self.flags.for_people {
            screen::print(report);
            return Ok(());
        } else {
            screen::print(&markers::without_forgeries(report)?);
            markers::trailer(report)
        };
        match Stream::Out.write_raw(for_scripts.as_bytes()) {
            Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => Err(exit::stop(
                UNDELIVERED,
                format!("cannot print the report: {error}"),
                "check where stdout goes",
            )),
            _ => Ok(()),
        }
    }

    fn tell_actions(&self, report: &Report) {
        let log = if self.flags.json_only { Stream::Err } else { Stream::Out };
        let _ = log.write_raw(actions::annotations(report).as_bytes());
        if let Some(path) = var("GITHUB_STEP_SUMMARY")
            && let Err(error) = files::append(&path, &comment::summary(report))
        {
            event::warn(&format!("cannot write the job summary to {path}: {error}"));
        }
    }

    fn asks(&self) -> bool {
        let is_wanted = self.flags.submit || feedback::has_webhook();
        is_wanted && !self.flags.post_only && !self.flags.for_people && feedback::can_ask()
    }

    fn post(&self, pull: &Pull, report: &Report, change: Option<&Change>) -> Result<Posted> {
        let wants_reactions = self.flags.post_only || !(self.flags.submit || self.asks());
        let posting = Posting {
            pull,
            comment: &comment::comment(report, &pull.head, wants_reactions),
            files: change.map(|change| &change.files[..]),
            is_saved: !self.flags.json_in.is_empty(),
        };
        let posted = posting.send().map_err(|error| {
            let cause = format!("cannot post the comment on {}: {}", pull.name(), error.message);
            exit::stop(UNDELIVERED, cause, error.remedy() + &self.way_to_post_later(pull, report))
        })?;
        let verb = if posted.was_there { "already posted" } else { "posted" };
        event::status(&format!("{verb}: {}", posted.url.clone().unwrap_or_else(|| pull.name())));
        Ok(posted)
    }

    fn way_to_post_later(&self, pull: &Pull, report: &Report) -> String {
        let keep = || -> Result<Utf8PathBuf> {
            let json = json::whole(report)?;
            let path = cache::dir("unposted")?.join(format!("{}.json", &digest(&json)[..12]));
            files::write(&path, &json).map(|()| path)
        };
        let asked_for = || self.flags.json_out.clone().filter(|path| path.is_file());
        let Some(path) = keep().ok().or_else(asked_for) else { return String::new() };
        format!(
            "\n  The report is saved. This posts it, unless it arrived after all:\n    \
             {} observe --post-only --pr {} --json-in {}",
            super::hook::Tool::running(self.repo.as_ref()).spelling(),
            pull.number,
            quote(path.as_str()),
        )
    }
}

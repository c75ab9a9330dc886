//! Where a report goes: stdout, files, a pull request, the CI service, the feedback sheet.

use super::commands;
use super::request::Delivery;
use crate::boundary::is_interrupted;
use crate::change::{Change, Repo};
use crate::config::cache;
use crate::exit::{self, UNPOSTED, usage};
use crate::github::{self, Posted, Posting, Pull, feedback};
use crate::model::{Report, event};
use crate::output::{self, Audience, comment, files, json, junit, message};
use crate::text::{digest, quote};
use anyhow::Result;
use camino::Utf8PathBuf;

pub struct Publisher<'a> {
    to: &'a Delivery,
    repo: Option<&'a Repo>,
    /// The one that is tested, or else the one that gets the comment.
    pub pull: Option<Pull>,
}

impl<'a> Publisher<'a> {
    /// Checks the login, the pull request and the output paths before anything runs.
    pub fn prepare(repo: Option<&'a Repo>, pr: Option<u64>, to: &'a Delivery) -> Result<Self> {
        github::hide_credentials();
        if to.json_out.is_some() && to.json_out == to.junit_out {
            return Err(usage("--json-out and --junit-out name one file", "give each its own"));
        }
        for path in to.files() {
            files::check(path)?;
        }
        let pull = match (pr, repo) {
            (Some(number), _) => Some(Pull::numbered(repo, number)?),
            (None, _) if !to.posts => None,
            (None, Some(repo)) => Some(Pull::of_checkout(repo)?),
            (None, None) => {
                return Err(usage("there is no pull request to post on", "pass --pr N"));
            }
        };
        Ok(Self { to, repo, pull })
    }

    /// Lines for `--dry-run`, as label and text.
    pub fn plan(&self) -> Vec<(&'static str, String)> {
        let pull = self.pull.iter().map(|pull| {
            let state = if pull.is_open { "open" } else { "closed" };
            let comment = if self.to.posts { "gets one comment" } else { "gets no comment" };
            ("pr", format!("{} ({state}, into {}) {comment}", pull.name(), pull.base_branch))
        });
        pull.chain(self.to.files().map(|path| ("saves", path.to_string()))).collect()
    }

    /// The report is printed and saved even if posting then fails. A saved one has no `change`.
    pub fn deliver(&self, report: &Report, change: Option<&Change>) -> Result<()> {
        let mut errors = Vec::new();
        if let Some(path) = &self.to.json_out {
            errors.extend(files::write(path, &json::whole(report)?).err());
        }
        if let Some(path) = &self.to.junit_out {
            errors.extend(files::write(path, junit::xml(report)).err());
        }
        errors.extend(output::report::print(report, self.to.json_only, self.to.for_people).err());
        if !self.to.for_people {
            let to = self.audience(report, change);
            output::report::tell_actions(report, &to, self.to.json_only);
        }
        if is_interrupted() {
            return errors.into_iter().next().map_or(Ok(()), Err);
        }
        let posted = match &self.pull {
            Some(pull) if self.to.posts => self.post(pull, report, change).map(Some),
            _ => Ok(None),
        };
        match posted {
            Ok(posted) if self.asks() => {
                feedback::collect(report, self.repo, self.pull.as_ref(), posted.as_ref())
            }
            Ok(_) => {}
            Err(error) => errors.insert(0, error),
        }
        for error in errors.iter().skip(1) {
            event::warn(&message::describe(error));
        }
        errors.into_iter().next().map_or(Ok(()), Err)
    }

    fn audience(&self, report: &Report, change: Option<&Change>) -> Audience {
        Audience::of(report, self.pull.as_ref().map(|pull| pull.number), change.is_none())
    }

    fn asks(&self) -> bool {
        let is_wanted = self.to.submit || feedback::has_webhook();
        is_wanted && !self.to.post_only && !self.to.for_people && event::can_ask()
    }

    fn post(&self, pull: &Pull, report: &Report, change: Option<&Change>) -> Result<Posted> {
        let wants_reactions = self.to.post_only || !(self.to.submit || self.asks());
        let posting = Posting {
            pull,
            comment: &comment::comment(
                report,
                &self.audience(report, change),
                &pull.head,
                wants_reactions,
            ),
            files: change.map(|change| &change.files[..]),
            is_saved: change.is_none(),
        };
        let posted = posting.send().map_err(|error| {
            let cause = format!("cannot post the comment on {}: {}", pull.name(), error.message);
            exit::stop(UNPOSTED, cause, error.remedy() + &self.way_to_post_later(pull, report))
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
        let asked_for = || self.to.json_out.clone().filter(|path| path.is_file());
        let Some(path) = keep().ok().or_else(asked_for) else { return String::new() };
        format!(
            "\n  The report is saved. This posts it, unless it arrived after all:\n    \
             {} observe --post-only --pr {} --json-in {}",
            commands::tool(),
            pull.number,
            quote(path.as_str()),
        )
    }
}

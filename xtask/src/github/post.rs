//! Posts a comment at most once.
//!
//! GitHub has no idempotency keys, and a request that fails may still have taken effect. So after
//! any doubt we look for the comment's stamp before we send it again.

use super::api::ApiError;
use super::pull::Pull;
use crate::config::cache;
use serde_json::Value;
use std::time::Duration;

const ATTEMPTS: &str = "posts-v1";
const UNCONFIRMED: &str = "unconfirmed";
/// For a request that GitHub is still working on after its gateway gave up.
const SETTLING_TIME: Duration = Duration::from_secs(2);

pub struct Comment {
    pub body: String,
    /// An invisible line of the body. It is the same whenever the same report is posted.
    pub stamp: String,
}

pub struct Posting<'a> {
    pub pull: &'a Pull,
    pub comment: &'a Comment,
    /// The changed files, if they are known here.
    pub files: Option<&'a [String]>,
    /// A saved report may have been posted already, from any machine.
    pub is_saved: bool,
}

pub struct Posted {
    pub id: u64,
    pub created_at: Option<String>,
    pub url: Option<String>,
    /// An earlier attempt posted it.
    pub was_there: bool,
}

impl Posting<'_> {
    pub fn send(&self) -> Result<Posted, ApiError> {
        let key = format!("{} {} {}", self.pull.project.host, self.pull.name(), self.comment.stamp);
        let is_retry =
            self.is_saved || cache::recall(ATTEMPTS, &key).as_deref() == Some(UNCONFIRMED);
        cache::remember(ATTEMPTS, &key, UNCONFIRMED);
        let earlier = if is_retry { self.find()? } else { None };
        let posted = match earlier {
            Some(earlier) => Posted { was_there: true, ..earlier },
            None => self.create()?,
        };
        cache::remember(ATTEMPTS, &key, "posted");
        Ok(posted)
    }

    /// A comment on a file takes replies, where the harvesters look for reasons. If GitHub will
    /// not have one there, it goes on the conversation.
    fn create(&self) -> Result<Posted, ApiError> {
        if let Some(path) = self.anchor() {
            let commit = format!("commit_id={}", self.pull.head);
            let fields = [commit, format!("path={path}"), "subject_type=file".into()];
            if let Ok(posted) = self.attempt("pulls", &fields)? {
                return Ok(posted);
            }
        }
        self.attempt("issues", &[])?
    }

    /// The inner error means that nothing was posted. The outer one means that we cannot tell.
    fn attempt(&self, kind: &str, fields: &[String]) -> Result<Result<Posted, ApiError>, ApiError> {
        let project = &self.pull.project;
        let reply = project.post(&self.comments(kind), fields, &self.comment.body);
        let no_id = || project.nonsense("the reply has no comment's id");
        match reply.and_then(|reply| posted(&reply).ok_or_else(no_id)) {
            Err(error) if error.is_uncertain() => {
                std::thread::sleep(SETTLING_TIME);
                match self.find() {
                    Ok(found) => Ok(found.ok_or(error)),
                    Err(_) => Err(error),
                }
            }
            settled => Ok(settled),
        }
    }

    fn find(&self) -> Result<Option<Posted>, ApiError> {
        let project = &self.pull.project;
        let is_stamped = |comment: &&Value| {
            comment["body"].as_str().is_some_and(|body| body.contains(&self.comment.stamp))
        };
        // Otherwise anyone could keep a report off the page by posting its stamp first.
        let is_ours = |comment: &&Value| {
            let author = &comment["user"];
            author["type"] != "User" || project.user().is_some_and(|login| author["login"] == login)
        };
        for kind in ["pulls", "issues"] {
            let comments = project.list(&self.comments(kind))?;
            if let Some(comment) = comments.iter().rev().filter(is_stamped).find(is_ours) {
                return Ok(posted(comment));
            }
        }
        Ok(None)
    }

    fn anchor(&self) -> Option<String> {
        let ask = || {
            let path = format!("/pulls/{}/files?per_page=100", self.pull.number);
            let reply = self.pull.project.get(&path).ok()?;
            let names = reply.as_array()?.iter().filter_map(|file| file["filename"].as_str());
            Some(names.map(str::to_owned).collect())
        };
        let known = self.files.filter(|files| !files.is_empty());
        let files: Vec<String> = known.map(<[String]>::to_vec).or_else(ask)?;
        let is_test =
            |path: &&String| ["test", "spec"].iter().any(|it| path.to_lowercase().contains(it));
        files.iter().find(is_test).or(files.first()).cloned()
    }

    fn comments(&self, kind: &str) -> String {
        format!("/{kind}/{}/comments", self.pull.number)
    }
}

fn posted(reply: &Value) -> Option<Posted> {
    let text = |name: &str| reply[name].as_str().map(str::to_owned);
    let id = reply["id"].as_u64()?;
    Some(Posted { id, created_at: text("created_at"), url: text("html_url"), was_there: false })
}

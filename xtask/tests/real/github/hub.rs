//! A mock of the GitHub endpoints that we call, on a socket that gh's `http_unix_socket` names.
//!
//! Fields, filters, page sizes and statuses follow GitHub's REST reference. The bodies of its
//! 422 errors follow replies that people have quoted.

use super::http::{self, Request};
use serde_json::{Value, json};
use std::collections::VecDeque;
use std::os::unix::net::UnixListener;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard};

pub const TOKEN: &str = "made-up-github-token";
pub const CREATED_AT: &str = "2026-01-02T03:04:05Z";
const MAX_BODY: usize = 65_536;

#[derive(Default)]
pub struct State {
    /// Those of `acme/shop`. Its fork `fork/shop` has none.
    pub pulls: Vec<Value>,
    pub files: Vec<&'static str>,
    pub merge_base: String,
    /// Each with `kind`: `pulls` for a review comment, `issues` for the other.
    pub comments: Vec<Value>,
    pub requests: Vec<Request>,
    /// For the next posts: a status, and whether the comment is stored all the same.
    pub post_faults: VecDeque<(u16, bool)>,
    pub cannot_list: bool,
    /// The token is a CI job's, which has no user.
    pub is_bot: bool,
}

#[derive(Clone, Default)]
pub struct Hub(Arc<Mutex<State>>);

impl Hub {
    pub fn listen(socket: &Path) -> Self {
        let (hub, listener) = (Self::default(), UnixListener::bind(socket).unwrap());
        let served = hub.clone();
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let request = http::read(&mut stream);
                let (status, body) = served.state().route(&request);
                served.state().requests.push(request);
                http::answer(&mut stream, status, "X-OAuth-Scopes: repo, read:org\r\n", &body);
            }
        });
        hub
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap()
    }

    #[track_caller]
    pub fn only_comment(&self) -> Value {
        let comments = self.state().comments.clone();
        assert_eq!(comments.len(), 1, "{comments:#?}");
        comments[0].clone()
    }
}

impl State {
    fn route(&mut self, request: &Request) -> (u16, Value) {
        if !request.headers.get("authorization").is_some_and(|value| value.ends_with(TOKEN)) {
            return error(401, "Bad credentials");
        }
        let target = request.target.trim_start_matches("/api/v3");
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        let parameter = |name: &str| {
            let value =
                query.split('&').find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='));
            value.map(|value| value.replace("%3A", ":").replace("%2F", "/"))
        };
        let page = |items: Vec<Value>| {
            let number = |name, default| parameter(name).map_or(default, |it| it.parse().unwrap());
            let size: usize = number("per_page", 30).min(100);
            (200, items.into_iter().skip((number("page", 1) - 1) * size).take(size).collect())
        };
        let pull = |number: &str| {
            self.pulls.iter().find(|pull| pull["number"] == json!(number.parse::<u64>().ok()))
        };
        match (request.method.as_str(), &path.split('/').skip(1).collect::<Vec<_>>()[..]) {
            ("GET", [""]) => (200, json!({})),
            ("POST", ["graphql"]) => {
                (200, json!({ "data": { "viewer": { "login": "developer" } } }))
            }
            ("GET", ["user"]) if self.is_bot => {
                error(403, "Resource not accessible by integration")
            }
            ("GET", ["user"]) => (200, self.author()),
            ("GET", ["repos", "fork", "shop"]) => {
                (200, json!({ "parent": { "full_name": "acme/shop" } }))
            }
            ("GET", ["repos", "fork", "shop", "pulls"]) => page(Vec::new()),
            ("GET", ["repos", "acme", "shop"]) => (200, json!({ "full_name": "acme/shop" })),
            ("GET", ["repos", "acme", "shop", "compare", _]) => {
                (200, json!({ "merge_base_commit": { "sha": self.merge_base } }))
            }
            ("GET", ["repos", "acme", "shop", "pulls"]) => {
                let matches = |pull: &&Value| {
                    pull["state"] == parameter("state").unwrap_or("open".into())
                        && parameter("head").is_none_or(|head| pull["head"]["label"] == head)
                };
                page(self.pulls.iter().filter(matches).cloned().collect())
            }
            (method, ["repos", "acme", "shop", kind, number, rest @ ..]) => {
                match (method, *kind, rest, pull(number).cloned()) {
                    ("GET", "pulls", [], Some(pull)) => (200, pull),
                    ("GET", "pulls", ["files"], Some(_)) => {
                        page(self.files.iter().map(|name| json!({ "filename": name })).collect())
                    }
                    ("GET", _, ["comments"], _) if self.cannot_list => error(503, "Unavailable"),
                    ("GET", _, ["comments"], Some(_)) => page(
                        self.comments.iter().filter(|it| it["kind"] == *kind).cloned().collect(),
                    ),
                    ("POST", _, ["comments"], Some(pull)) => {
                        self.comment(kind, &pull, &request.body)
                    }
                    _ => error(404, "Not Found"),
                }
            }
            _ => error(404, "Not Found"),
        }
    }

    fn comment(&mut self, kind: &str, pull: &Value, fields: &Value) -> (u16, Value) {
        let is_review = kind == "pulls";
        let invalid = [
            ("body", fields["body"].as_str().is_none_or(|body| body.chars().count() > MAX_BODY)),
            ("line", is_review && fields["subject_type"] != "file"),
            ("end_commit_oid", is_review && fields["commit_id"] != pull["head"]["sha"]),
            ("path", is_review && !self.files.iter().any(|name| fields["path"] == *name)),
        ];
        if let Some((field, _)) = invalid.iter().find(|(_, is_invalid)| *is_invalid) {
            let errors = json!([{ "resource": "Comment", "code": "invalid", "field": field }]);
            return (422, json!({ "message": "Validation Failed", "errors": errors }));
        }
        let id = 9_000_000_000 + self.comments.len() as u64;
        let comment = json!({
            "id": id, "kind": kind, "body": fields["body"], "path": fields["path"],
            "user": self.author(), "created_at": CREATED_AT,
            "html_url": format!("https://hub.test/acme/shop/pull/{}#{id}", pull["number"]),
        });
        let (status, is_stored) = self.post_faults.pop_front().unwrap_or((201, true));
        if is_stored {
            self.comments.push(comment.clone());
        }
        match status {
            201 => (201, comment),
            403 => error(403, "Resource not accessible by integration"),
            _ => error(status, "Server Error"),
        }
    }

    fn author(&self) -> Value {
        match self.is_bot {
            true => json!({ "login": "github-actions[bot]", "type": "Bot" }),
            false => json!({ "login": "developer", "type": "User" }),
        }
    }
}

fn error(status: u16, message: &str) -> (u16, Value) {
    (status, json!({ "message": message, "status": status.to_string() }))
}

//! What a dispatcher's arguments ask for, read as the dispatcher reads them.

use super::tool::on_path;
use crate::change::Repo;

const TAKE_A_VALUE: &[&str] = &["--against", "--pr", "--json-out", "--json-in"];
const NEED_NO_MODEL: &[&str] = &["--simulate", "--post-only", "--dry-run", "-n", "--help", "-h"];
const POST: &[&str] = &["--post-comment", "--submit", "--post-only"];

pub struct Request {
    pub args: Vec<String>,
    pub pr: Option<String>,
    pub posts: bool,
    pub calls_model: bool,
    /// The REF of `--against`, and the index of the argument that ends with it.
    pub against: Option<(String, usize)>,
    /// The first word that is no flag. A dispatcher of the user's own may mean anything by it.
    bare: Option<(String, usize)>,
}

impl Request {
    pub fn parse(args: Vec<String>) -> Self {
        let value_of = |flag: &str| {
            args.iter().enumerate().rev().find_map(|(index, arg)| match arg.strip_prefix(flag)? {
                "" => Some((args.get(index + 1)?.clone(), index + 1)),
                rest => Some((rest.strip_prefix('=')?.to_owned(), index)),
            })
        };
        let has_any = |flags: &[&str]| args.iter().any(|arg| flags.contains(&arg.as_str()));
        let (pr, against) = (value_of("--pr").map(|(number, _)| number), value_of("--against"));
        let is_bare = |&index: &usize| {
            !args[index].starts_with('-')
                && (index == 0 || !TAKE_A_VALUE.contains(&args[index - 1].as_str()))
        };
        let has_selector = pr.is_some() || against.is_some() || has_any(&["--unpushed"]);
        let bare = if has_selector { None } else { (0..args.len()).find(is_bare) };
        Self {
            posts: has_any(POST),
            calls_model: !has_any(NEED_NO_MODEL),
            bare: bare.map(|index| (args[index].clone(), index)),
            pr,
            against,
            args,
        }
    }

    pub fn uses_github(&self) -> bool {
        self.posts || self.pr.is_some()
    }

    /// The revision that the arguments name as the base, and where.
    pub fn reference(&self, repo: &Repo) -> Option<&(String, usize)> {
        self.against.as_ref().or(self.bare.as_ref().filter(|(name, _)| repo.commit(name).is_some()))
    }

    /// That revision, or else the base branch of the pull request that the arguments name.
    pub fn base(&self, repo: &Repo) -> Option<String> {
        if let Some((name, _)) = self.reference(repo) {
            return Some(name.clone());
        }
        let number: u64 = self.pr.as_ref()?.parse().ok()?;
        if self.args.iter().any(|arg| arg == "--unpushed") {
            return None;
        }
        let mut args = vec!["pr".to_owned(), "view".into(), number.to_string()];
        args.extend(crate::config::var("AI_REVIEW_REPO").map(|slug| format!("--repo={slug}")));
        args.extend(["--json", "baseRefName", "--jq", ".baseRefName"].map(String::from));
        let branch = crate::config::answer_of(on_path("gh")?.as_str(), &args, repo.root.as_str())?;
        Some(format!("origin/{branch}")).filter(|name| repo.commit(name).is_some())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_never_taken_for_the_base() {
        for (args, against, bare) in [
            ("--gate main", None, Some(1)),
            ("--json-out report.json", None, None),
            ("--against=main other", Some(0), None),
            ("--pr 7 --against main", Some(3), None),
            ("--pretty --against", None, None),
            ("main --unpushed", None, None),
        ] {
            let request = Request::parse(args.split(' ').map(str::to_owned).collect());
            let position = |found: Option<(String, usize)>| found.map(|(_, index)| index);
            let found = (position(request.against), position(request.bare));
            assert_eq!(found, (against, bare), "{args}");
        }
    }
}

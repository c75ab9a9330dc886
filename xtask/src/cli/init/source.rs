//! Where a repository's `xtask` gets this crate from.

use super::files::string;
use crate::cli::manifests::read_toml;
use crate::config::endpoint_of;
use crate::exit::usage;
use crate::text::url_login;
use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};

pub const CRATE: &str = env!("CARGO_PKG_NAME");

pub enum Source {
    /// `host` is set if a guest could fetch it from there.
    Git { url: String, host: Option<String> },
    /// The package's own directory.
    Path(Utf8PathBuf),
}

impl Source {
    /// Takes what `git clone` takes. Cargo takes only real URLs.
    pub fn git(text: &str) -> Result<Self> {
        let text = text.trim();
        let url = match (Utf8Path::new(text).canonicalize_utf8(), text.split_once(':')) {
            _ if text.contains("://") => text.to_owned(),
            (Ok(dir), _) => format!("file://{dir}"),
            (_, Some((host, path))) => format!("ssh://{host}/{}", path.trim_start_matches('/')),
            _ => {
                return Err(usage(
                    format!("`{text}` is not a git URL"),
                    "pass the tool's clone URL",
                ));
            }
        };
        let is_web = url.starts_with("http");
        if is_web && url_login(&url).is_some() {
            let hint = "leave it out: cargo asks git's credential helper";
            return Err(usage("the URL holds a login, which would get committed", hint));
        }
        let host = if is_web { endpoint_of(&url).map(|rule| rule.to_string()) } else { None };
        Ok(Self::Git { url, host })
    }

    /// `dir` is the package, or the top of its repository.
    pub fn path(dir: &Utf8Path) -> Result<Self> {
        let is_ours = |dir: &Utf8PathBuf| {
            let manifest = read_toml(&dir.join("Cargo.toml")).unwrap_or_default();
            manifest.get("package").and_then(|it| it.get("name")?.as_str()) == Some(CRATE)
        };
        let Some(found) = [dir.to_owned(), dir.join("xtask")].into_iter().find(is_ours) else {
            let cause = format!("{dir} does not hold the {CRATE} package");
            return Err(usage(cause, "pass a clone of the tool"));
        };
        Ok(Self::Path(found.canonicalize_utf8()?))
    }

    /// The line for a manifest one directory below `root`.
    pub fn dependency(&self, root: &Utf8Path) -> String {
        let (key, value) = match self {
            Self::Git { url, .. } => ("git", url.clone()),
            Self::Path(dir) => match dir.strip_prefix(root) {
                Ok(inside) => ("path", format!("../{inside}")),
                Err(_) => ("path", dir.to_string()),
            },
        };
        format!("{CRATE} = {{ {key} = {} }}", string(&value))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn clone_addresses_become_urls_and_logins_are_refused() {
        let line = |text| Source::git(text).map(|source| source.dependency("/".into()));
        assert!(line("git@a.test:b/c.git").unwrap().contains(r#""ssh://git@a.test/b/c.git""#));
        assert!(line("/").unwrap().contains(r#""file:///""#));
        assert!(line("https://made-up@a.test/b").is_err() && line("no-such-place").is_err());
    }
}

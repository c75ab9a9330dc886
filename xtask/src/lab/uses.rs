//! The host's half of `guest/uses.sh`: which tracked files one trial used.

use crate::change::Tree;
use crate::ecosystems::{Seen, Span, Used, caches, file_name, join, parent};
use crate::text::quote;

pub const FILE: (&str, &str) = ("uses.sh", include_str!("guest/uses.sh"));
/// Every git command reads this. It stands for the history, which no tree has.
pub const HISTORY: &str = ".git/HEAD";
/// Our own spans: after set-up, and after the build step and the start of the services.
pub const PREPARING: &str = "/preparing";
pub const TESTING: &str = "/testing";

/// What the log says.
pub struct Log {
    /// What set-up read.
    pub set_up: Used,
    /// What the build step and the services read as they started.
    pub prepared: Used,
    pub seen: Seen,
    /// The files that we dated back, and that nothing has written since.
    pub untouched: Used,
    /// All that was read after set-up, with an access time to show for it.
    pub read: Used,
}

pub fn list(tree: &Tree, root: &str) -> String {
    tree.paths().chain([HISTORY]).flat_map(|path| [root, "/", path, "\0"]).collect()
}

pub fn begin(list: &str) -> String {
    format!("sh \"$OBSERVE_INBOX/files/uses.sh\" begin {}", quote(list))
}

pub fn start(span: &str) -> String {
    format!("sh \"$OBSERVE_FILES/uses.sh\" span {span}")
}

/// Prints the log, what the compiler's output was made from, and `listing`. A byte that no path has
/// follows each part that is whole.
pub fn end(built_from: &str, listing: Option<&str>) -> String {
    let compiled = caches().beside_sources.into_iter().map(|glob| format!("-o -path '*/{glob}'"));
    format!(
        "sh \"$OBSERVE_FILES/uses.sh\" end {} || exit 0; printf '\\001'\n\
         find \"$OBSERVE_ROOT\" \\( -name .git -o -name node_modules \\) -prune {} -print\n\
         printf '\\001'\n(set -e\n{built_from}\n)\n[ $? = 0 ] || exit 0\nprintf '\\001'\n{}",
        if listing.is_some() { "litter" } else { "" },
        compiled.collect::<Vec<_>>().join(" -print "),
        listing.unwrap_or("true"),
    )
}

/// Reads the output of [`end`]. `None` if the guest could not tell.
pub fn parse(output: &str, tree: &Tree, root: &str) -> Option<Log> {
    let [log, compiled, built, listing] = output.splitn(4, '\x01').collect::<Vec<_>>()[..] else {
        return None;
    };
    let in_tree = |path: &str| Some(join("", path.strip_prefix(root)?.strip_prefix('/')?));
    let (mut spans, mut written) = (vec![Span::default()], Used::new());
    // The last look dates that file back, as its canary.
    let (mut read, mut dated_back) = (Used::new(), Used::from([HISTORY.into()]));
    let mut is_past_set_up = !log.contains(&format!("s{PREPARING}\0"));
    for record in log.split_terminator('\0') {
        let span = spans.last_mut()?;
        match record.split_at_checked(1)? {
            ("/", _) => {
                let path = in_tree(record)?;
                if is_past_set_up {
                    read.insert(path.clone());
                }
                span.read.insert(path);
            }
            ("w", path) => {
                written.insert(in_tree(path)?);
                span.read.insert(in_tree(path)?);
            }
            ("l", "") => span.has_litter = true,
            ("p", "") => span.has_used_products = true,
            ("s", name) => {
                is_past_set_up |= name == PREPARING;
                dated_back.extend(span.read.iter().cloned());
                spans.push(Span { name: name.into(), ..Span::default() });
            }
            _ => return None,
        }
    }
    let mut take_until = |name: &str| {
        let at = spans.iter().position(|span| span.name == name);
        spans.drain(..at.unwrap_or(0)).flat_map(|span| span.read).collect::<Used>()
    };
    let (set_up, mut prepared) = (take_until(PREPARING), take_until(TESTING));
    spans[0].name.clear();

    let paths: Vec<&str> = tree.paths().collect();
    for output in compiled.lines().filter_map(in_tree) {
        let (stem, kind) = (file_name(&output).split('.').next()?, output.rsplit('.').next()?);
        let namesakes = format!("{}.", join(parent(parent(&output)), stem));
        let is_source =
            |path: &String| path.rsplit('.').next().is_some_and(|it| kind.starts_with(it));
        prepared.extend(starting_with(&paths, &namesakes).filter(is_source));
    }
    let mut seen = Seen { root: root.into(), spans, listing: listing.into(), ..Seen::default() };
    for line in built.lines() {
        let (group, path) = line.split_once('\t').unwrap_or(("", line));
        let Some(path) = in_tree(path) else { continue };
        let files = seen.built.entry(group.into()).or_default();
        if path.split('/').next() == Some(".git") {
            files.insert(HISTORY.into());
        } else if tree.has(&path) {
            files.insert(path);
        } else {
            let inside = if path.is_empty() { path } else { path + "/" };
            files.extend(starting_with(&paths, &inside));
        }
    }
    Some(Log { set_up, prepared, seen, untouched: &dated_back - &written, read })
}

fn starting_with<'a>(sorted: &'a [&str], start: &'a str) -> impl Iterator<Item = String> {
    let rest = &sorted[sorted.partition_point(|path| *path < start)..];
    rest.iter().take_while(move |path| path.starts_with(start)).map(|&path| path.into())
}

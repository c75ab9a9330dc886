//! The project's own frames in a stack trace, whichever language printed it.
//!
//! Every line of every failure comes by here, which is too many for regular expressions in an
//! unoptimised build.

use super::places::{Places, cited, number};

const MAX_SHOWN: usize = 4;

pub struct Frame {
    /// From the top of the tree.
    pub path: String,
    pub number: u32,
    function: String,
    /// How often the trace has it.
    count: usize,
}

/// A frame as it is printed.
struct Cited<'t> {
    path: String,
    number: u32,
    function: &'t str,
}

impl Frame {
    pub fn at(path: String, number: u32) -> Self {
        Self { path, number, function: String::new(), count: 1 }
    }

    pub fn line(&self) -> String {
        let Self { path, number, function, count } = self;
        let within = if function.is_empty() { "" } else { " in " };
        let repeated = if *count > 2 { " (repeated)" } else { "" };
        format!("  at {path}:{number}{within}{function}{repeated}")
    }
}

/// The innermost first, and each only once.
pub fn of(trace: &[&str], places: &Places) -> Vec<Frame> {
    let mut all = Vec::new();
    let (mut previous, mut definition, mut is_reversed) = ("", None, false);
    for line in trace.iter().take_while(|line| !line.starts_with("--- Captured ")) {
        let line = line.strip_prefix("E ").unwrap_or(line).trim();
        if line.starts_with("Traceback (") && !all.is_empty() {
            break;
        }
        if let Some(mut frame) = parse(line, previous) {
            // pytest prints a function's source above its place.
            if frame.path.ends_with(".py") && frame.function.is_empty() {
                frame.function = definition.unwrap_or_default();
            }
            is_reversed |= frame.path.ends_with(".py");
            definition = None;
            all.push(frame);
        } else if let Some(rest) = line.trim_start_matches("async ").strip_prefix("def ") {
            definition = definition.or(rest.split('(').next());
        }
        previous = line;
    }
    if is_reversed && !trace.iter().any(|line| line.ends_with("(most recent call first):")) {
        all.reverse();
    }
    let mut own: Vec<Frame> = Vec::new();
    for Cited { path, number, function } in all {
        let Some(path) = places.resolve(&path, number) else { continue };
        // rustdoc numbers an example's lines from its own start, under the name of the real file.
        let is_misplaced = places.is_doc_test && path == places.test_file;
        let is_misnamed = is_callee(function, (places.read)(&path).line(number as usize - 1));
        let function = if is_misnamed { "" } else { plain(function) };
        // Rust's harness calls a test through a closure that is named after it.
        let wrapped = function.strip_suffix("::{{closure}}");
        let is_wrapper = own.last().is_some_and(|it| wrapped == Some(&it.function));
        match own.iter_mut().find(|it| it.number == number && it.path == path) {
            Some(known) if known.function.is_empty() => known.function = function.into(),
            Some(known) => known.count += usize::from(known.function == function),
            None if is_misplaced || is_wrapper => {}
            None => own.push(Frame { function: function.into(), ..Frame::at(path, number) }),
        }
    }
    own
}

/// The innermost few, and the outermost, which is mostly the test's own line.
pub fn lines(frames: &[Frame]) -> Vec<String> {
    let mut lines = Vec::from_iter(frames.iter().map(Frame::line));
    if lines.len() > MAX_SHOWN {
        lines.splice(MAX_SHOWN - 1..frames.len() - 1, ["  …".into()]);
    }
    lines
}

/// Whether this is anybody's frame.
pub fn is_frame(line: &str) -> bool {
    let trimmed = line.trim();
    trimmed.starts_with("at ") && trimmed.ends_with(')') && trimmed.len() < line.len()
        || parse(trimmed, "").is_some()
}

fn parse<'t>(line: &'t str, previous: &'t str) -> Option<Cited<'t>> {
    let (path, number, function) = if let Some(rest) = line.strip_prefix("File \"") {
        let (path, rest) = rest.split_once("\", line ")?;
        let (number, rest) = number(rest)?;
        (path, number, rest.split_once(" in ").map_or("", |(_, function)| function))
    } else if let Some(rest) = line.strip_prefix("at ").or_else(|| line.strip_prefix("at: ")) {
        return after_at(rest.trim_end_matches(" {").trim_matches('\''), previous);
    } else if line.starts_with("thread '") {
        // Before Rust 1.73 the message comes first.
        let rest = line.split_once(" panicked at ")?.1;
        let (path, number, _) = cited(rest.rsplit_once("', ").map_or(rest, |(_, place)| place))?;
        (path, number, "")
    } else if line.starts_with('#') && line.contains(" 0x") {
        // A sanitizer's.
        let (function, place) = line.split_once(" in ")?.1.rsplit_once(' ')?;
        let (path, number, _) = cited(place)?;
        (path, number, function.split('(').next()?)
    } else if let Some(found) = of_bats(line) {
        found
    } else {
        place_first(line, previous)?
    };
    Some(Cited { path: path.into(), number, function })
}

/// JavaScript's, Java's, Perl's, and the second line of Rust's.
fn after_at<'t>(text: &'t str, previous: &'t str) -> Option<Cited<'t>> {
    if let Some((function, place)) = text.strip_suffix(')').and_then(|it| it.rsplit_once('(')) {
        let (path, number, _) = cited(place)?;
        if function.ends_with(' ') {
            return Some(Cited { path: path.into(), number, function: function.trim_end() });
        }
        // Java names a file without its directory, which is the package's.
        let method = function.rsplit('/').next()?;
        let package = method.rsplitn(3, '.').nth(2).unwrap_or_default();
        let path = crate::ecosystems::join(&package.replace('.', "/"), path);
        let function = method[package.len()..].trim_start_matches('.');
        return Some(Cited { path, number, function });
    }
    let (path, line) = match text.split_once(" line ") {
        Some((path, rest)) if !path.contains(' ') => (path, number(rest)?.0),
        _ => cited(text.trim_start_matches("async "))
            .filter(|it| it.2.is_empty())
            .map(|it| (it.0, it.1))?,
    };
    let function = number(previous).and_then(|(_, rest)| rest.strip_prefix(": "));
    Some(Cited { path: path.into(), number: line, function: function.unwrap_or_default() })
}

fn of_bats(line: &str) -> Option<(&str, u32, &str)> {
    let line = line.trim_start_matches('(');
    let (function, place) = match line.strip_prefix("from function `") {
        Some(rest) => rest.split_once("' in ")?,
        None => ("", line.strip_prefix("in ")?),
    };
    let (path, rest) =
        place.trim_start_matches("test ").strip_prefix("file ")?.split_once(", line ")?;
    Some((path, number(rest)?.0, function))
}

/// Ruby's, pytest's, and the second line of Go's.
fn place_first<'t>(line: &'t str, previous: &'t str) -> Option<(&'t str, u32, &'t str)> {
    let lead = ["from ", "# ", "[", "Error Trace:"].iter().find_map(|it| line.strip_prefix(it));
    let (path, number, rest) = cited(lead.unwrap_or(line).trim_start())?;
    let function = if let Some(quoted) = rest.strip_prefix(":in ") {
        quoted.trim_start_matches(['`', '\'']).split('\'').next()?
    } else if path.ends_with(".py") {
        let is_exception = !rest.trim_start_matches([':', ' ']).contains(' ');
        rest.strip_prefix(": in ").or(is_exception.then_some(""))?
    } else if path.ends_with(".go") && (rest.is_empty() || rest.starts_with(" +0x")) {
        let call = previous.strip_suffix(')').and_then(|it| it.rsplit_once('('));
        call.and_then(|(function, _)| function.rsplit('/').next()).unwrap_or_default()
    } else {
        (rest.is_empty() && path.contains('.') && path.contains('/')).then_some("")?
    };
    Some((path, number, function))
}

/// Jest's source maps name a frame after the function that it calls.
fn is_callee(function: &str, code: Option<&str>) -> bool {
    function.strip_prefix("Object.").zip(code).is_some_and(|(name, code)| {
        code.contains(&format!("{name}(")) && !code.contains(&format!("function {name}("))
    })
}

/// Empty for a name that the runtime made up.
fn plain(function: &str) -> &str {
    let name = function.trim_start_matches("async ").trim_start_matches("Object.");
    let name = name.trim_start_matches("<anonymous>.");
    let name = name.split_once(" [as ").map_or(name, |(_, alias)| alias.trim_end_matches(']'));
    let is_made_up = ["<anonymous>", "<module>", "<main>", "<top (required)>"];
    if is_made_up.iter().any(|it| name.ends_with(it)) { "" } else { name }
}

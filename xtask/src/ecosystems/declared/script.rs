//! The commands that a shell script is sure to run, each with its directory and variables.

use crate::ecosystems::project::{Project, join};
use crate::ecosystems::shell::{self, Command, Word};

/// Takes the place of a value that only the project's CI knows.
pub const UNKNOWN: &str = "$UNKNOWN";

/// They describe CI's own machine, how results are shown, or warnings that a newer compiler adds.
const NOT_FOR_TESTS: &str = "CARGO_ CI CLICOLOR CODECOV COVER FORCE_COLOR GH_ GITHUB_ GOBIN GOCACHE \
    GOMODCACHE GOPATH GOPROXY GOROOT GOTOOLCHAIN HOME NO_COLOR PATH PIP_ POETRY_ PY_COLORS \
    PYTHONDONTWRITEBYTECODE RUST_BACKTRACE RUSTC_ RUSTDOCFLAGS RUSTUP_ SCCACHE TERM TOX UV_ VIRTUAL_ENV";

#[derive(Clone)]
pub struct Located {
    /// From the top of the tree.
    pub dir: String,
    pub command: Command,
}

/// What a condition, a loop or a function holds is left out, and so is all after a `cd` that
/// cannot be followed.
pub fn steps(script: &str, dir: &str) -> Vec<Located> {
    let (mut dir, mut depth, mut exported) = (dir.to_owned(), 0usize, Vec::new());
    let mut steps = Vec::new();
    for mut command in shell::parse(script).unwrap_or_default() {
        command.words.retain(|word| !["$@", "$*", "${@}"].contains(&&*word.text));
        without_logging(&mut command);
        let opens = |word: &Word| ["if", "for", "while", "until", "case"].contains(&&*word.source);
        let after_keyword = usize::from(["then", "else", "do"].contains(&command.word(0)));
        match command.word(0) {
            _ if command.words.get(after_keyword).is_some_and(opens) => depth += 1,
            _ if command.words.last().is_some_and(|word| word.source == "{") => depth += 1,
            "fi" | "done" | "esac" | "}" => depth = depth.saturating_sub(1),
            _ if depth > 0 => {}
            "cd" | "pushd" | "popd" if !is_relative(command.word(1)) => break,
            "cd" | "pushd" => dir = join(&dir, command.word(1)),
            "export" => exported.extend(Command::of(command.words[1..].to_vec()).prefix),
            "" => {}
            program => {
                let mut command = command.from(usize::from(["exec", "time"].contains(&program)));
                command.prefix.splice(..0, exported.iter().cloned());
                command.prefix.retain(is_for_tests);
                steps.push(Located { dir: dir.clone(), command });
            }
        }
    }
    steps
}

/// Drops an ending such as `2>&1 | tee log`.
fn without_logging(command: &mut Command) {
    let is_tee = |at: &usize| command.word(*at) == "|" && command.word(at + 1) == "tee";
    if let Some(pipe) = (0..command.words.len()).find(is_tee) {
        command.words.truncate(pipe);
        command.words.pop_if(|word| word.source == "2>&1");
        command.is_compound =
            command.words.iter().any(|it| it.source.starts_with(['|', '>', '<', '&']));
    }
}

/// With only the variables that can matter: those of interpreters, and those that the code names.
pub fn with_variables_in_use(project: &Project, command: &Command) -> Command {
    let mut command = command.clone();
    command.prefix.retain(|variable| {
        let name = variable.text.split('=').next().unwrap_or_default();
        let code = ["*.py", "*.rs", "*.go", "*.js", "*.cjs", "*.mjs", "*.ts"];
        ["RUSTFLAGS", "NODE_OPTIONS", "DJANGO_SETTINGS_MODULE", "TZ"].contains(&name)
            || name.len() > 3 && project.mentions(name, &code)
    });
    command
}

fn is_relative(dir: &str) -> bool {
    !dir.is_empty() && !dir.starts_with(['/', '~', '-']) && !dir.contains(['$', '`'])
}

fn is_for_tests(variable: &Word) -> bool {
    let (name, value) = variable.text.split_once('=').unwrap_or_default();
    let is_listed = |start: &str| {
        name == start || (start.ends_with('_') || start.len() > 4) && name.starts_with(start)
    };
    !value.contains(['$', '`'])
        && !NOT_FOR_TESTS.split(' ').any(is_listed)
        && (name != "RUSTFLAGS" || value.contains("--cfg") && !value.contains("warnings"))
}

/// Whether it means the same here as where it was written.
pub fn is_settled(command: &Command) -> bool {
    !command.is_compound && !command.line().replace("$OBSERVE_", "").contains(['$', '`'])
}

/// It tests nothing, so nobody need be told that it was left out.
pub fn is_chore(command: &Command) -> bool {
    let chores = ". : cat chmod codecov coveralls echo env exit ls printf pwd rm set source touch true which";
    command.has(&["--version"]) || chores.split(' ').any(|name| name == command.program())
}

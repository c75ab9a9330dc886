//! Which of the `go test` commands that a project declares we run.

use crate::ecosystems::Project;
use crate::ecosystems::declared::{Breadth, Declarations, Role};
use crate::ecosystems::shell::{Command, Word, words};

pub const DECLARATIONS: Declarations =
    Declarations { tasks: &[], adopt, keeps_to_a_job: false, role };

/// The race detector needs a C compiler, which CI has and a user may not.
pub const RACE_IF_POSSIBLE: &str = "-race=$OBSERVE_HAS_CGO";

const COVERAGE: &str = "-coverprofile -covermode -coverpkg";
const UNFIT: &str = "-bench -fuzz -c -list -exec";

fn adopt(_: &Project, command: &Command) -> Option<(Command, Breadth)> {
    let is_for_here = !command.prefix.iter().any(|it| it.text.starts_with("GOOS="))
        && !command.prefix.iter().any(|it| it.text.starts_with("GOARCH="));
    let is_test = (command.program(), command.word(1)) == ("go", "test");
    if !is_test || !is_for_here || command.has(&words(UNFIT)) {
        return None;
    }
    let mut command =
        command.without(&["-v", "-cover"], &[words(COVERAGE), vec!["-count"]].concat());
    for word in command.words.iter_mut().filter(|word| ["-race", "--race"].contains(&&*word.text)) {
        *word = Word { source: RACE_IF_POSSIBLE.into(), text: RACE_IF_POSSIBLE.into() };
    }
    if !command.has(&["./..."]) || command.has(&["-run"]) {
        // With no tag, its tests are among those of `./...`.
        let gist = command.bare_line();
        return command.has(&["-tags", "--tags"]).then_some((command, Breadth::Part(gist)));
    }
    let width = usize::from(command.has(&["-tags"])) + 2 * usize::from(!command.has(&["-short"]));
    Some((command, Breadth::Whole(width)))
}

fn role(_: &Project, command: &Command) -> Role {
    match (command.program(), command.word(1)) {
        ("go", "mod" | "get" | "install" | "build" | "clean" | "tool") => Role::Provision,
        _ => Role::Other,
    }
}

//! A `go test` command taken apart, so that we can list its packages and run only some.

use crate::ecosystems::shell::{Command, Word, words};

/// The flags that leave a suite divisible: those that take no value, and those that do.
const SWITCHES: &str = "-race -trimpath -v -short -fullpath";
const OPTIONS: &str = "-tags -mod -p -timeout -count -run -skip -parallel -shuffle -vet -cpu";
/// Those of them that say how a package is built.
const CHOOSING: &str = "-race -trimpath -tags -mod";

pub struct Parts {
    without_packages: Command,
    /// The arguments with which `go list` finds the same packages and files.
    choosing: Vec<Word>,
    packages: Vec<Word>,
}

impl Parts {
    /// `None` if it has a flag that we do not know.
    pub fn of(command: &Command) -> Option<Self> {
        let (mut flags, mut choosing, mut packages) = (Vec::new(), Vec::new(), Vec::new());
        let mut rest = command.words[2..].iter().cloned();
        while let Some(word) = rest.next() {
            let text = word.text.clone();
            if !text.starts_with('-') {
                packages
                    .push((!text.contains(['$', '`']) && !text.ends_with(".go")).then_some(word)?);
                continue;
            }
            let name = text.split('=').next()?;
            let mut flag = vec![word];
            if !words(SWITCHES).contains(&name) {
                words(OPTIONS).contains(&name).then_some(())?;
                if name == text {
                    flag.push(rest.next()?);
                }
            }
            if words(CHOOSING).contains(&name) {
                choosing.extend(flag.clone());
            }
            flags.extend(flag);
        }
        let mut without_packages = command.clone();
        without_packages.words.splice(2.., flags);
        (!packages.is_empty()).then_some(Self { without_packages, choosing, packages })
    }

    /// The command for the packages in `$packages`.
    pub fn narrowed(&self) -> Command {
        let mut command = self.without_packages.clone();
        command.words.push(Word { source: "$packages".into(), text: "$packages".into() });
        command
    }

    /// Shell functions that run `go` with the command's variables.
    pub fn functions(&self) -> String {
        let mut go = self.without_packages.clone();
        go.words.truncate(1);
        let line = |words: &[Word]| Vec::from_iter(words.iter().map(|it| &*it.source)).join(" ");
        let flags = line(&self.choosing);
        format!(
            "go_as_tests() {{ {}; }}\n\
             build_as_tests() {{ go_as_tests build {flags} \"$@\"; }}\n\
             list_packages() {{ go_as_tests list -e -buildvcs=false {flags} \"$@\" {}; }}\n",
            go.line_with(1, "\"$@\""),
            line(&self.packages),
        )
    }
}

//! How a run was asked for, and the command that goes back to one of its failures.

use super::naming::shown_name;
use crate::text::{inert, masked, quote};
use serde::{Deserialize, Serialize};

/// A longer name is given by a part.
const MAX_NAME: usize = 200;
const PART_CHARS: usize = 100;
const MAX_PARTS_TRIED: usize = 8;
/// If no part will do, a name of up to this length is given whole.
const MAX_WHOLE_NAME: usize = 2000;
/// What would not come out of the printer as it went in.
const UNPRINTABLE: [&str; 5] = ["***", "##[", "##vso[", "AI_REVIEW_RESULT:", "AI_CLASSIFIER_JSON_"];

/// The flags that decide what is tested, and where. Each value is one word.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Asked {
    pub pr: Option<u64>,
    pub rev: Option<String>,
    pub worktree: bool,
    pub against: Option<String>,
    pub backend: Option<String>,
    pub image: Option<String>,
    pub allow_hosts: Vec<String>,
    pub env: Vec<String>,
    pub ssh_agent: bool,
    pub config: Option<String>,
    /// Never read from a saved report, which the change's code may have written.
    #[serde(skip_deserializing)]
    pub no_sandbox: bool,
    /// What followed `--`, as a line for `sh`.
    pub test_command: Option<String>,
    /// Where that has to be run, if the user is elsewhere now.
    #[serde(skip)]
    pub dir: Option<String>,
    /// If any are named, only these ran.
    pub suites: Vec<String>,
    pub has_several_suites: bool,
}

impl Asked {
    /// For a reader on another machine, who has only the pull request.
    pub fn for_pull(&self, number: u64) -> Self {
        let image = self.image.clone().filter(|image| !image.starts_with('/'));
        let rest = Self { config: None, no_sandbox: false, image, ..self.clone() };
        Self { pr: Some(number), rev: None, worktree: false, against: None, ..rest }
    }

    /// Without anything that chooses or widens the sandbox.
    pub fn without_sandbox_flags(&self) -> Self {
        let Self { pr, rev, worktree, against, test_command, suites, has_several_suites, .. } =
            self.clone();
        Self {
            pr,
            rev,
            worktree,
            against,
            test_command,
            suites,
            has_several_suites,
            ..Self::default()
        }
    }

    /// `tool` is what the user types to start us, and `part` comes from [`part_that_picks`].
    pub fn debug_command(&self, tool: &str, part: &str, suite: &str) -> String {
        // A blank keeps a name from being taken for a flag, and picks the same test.
        let blank = if part.starts_with('-') { " " } else { "" };
        let mut line = format!("{tool} debug {}", quoted(&format!("{blank}{part}")));
        line.extend(self.dir.iter().map(|dir| format!(" -C {}", quoted(&inert(dir)))));
        let pr = self.pr.map(|number| number.to_string());
        let suite = (self.has_several_suites && !suite.is_empty()).then(|| shown_name(suite));
        let repeated = [("allow-host", &self.allow_hosts), ("env", &self.env)];
        let repeated =
            repeated.into_iter().flat_map(|(flag, all)| all.iter().map(move |it| (flag, it)));
        let single = [
            ("suite", &suite),
            ("pr", &pr),
            ("rev", &self.rev),
            ("against", &self.against),
            ("backend", &self.backend),
            ("image", &self.image),
            ("config", &self.config),
            ("test-command", &self.test_command),
        ];
        let single = single.into_iter().filter_map(|(flag, value)| Some((flag, value.as_ref()?)));
        for (flag, value) in single.chain(repeated) {
            // Dropped any later, an escape sequence could take a quote with it.
            let value = &masked(&inert(value));
            let joint = if value.starts_with('-') { '=' } else { ' ' };
            let word = if quote(value) == *value { value.clone() } else { quoted(value) };
            line += &format!(" --{flag}{joint}{word}");
        }
        let switches = [
            ("worktree", self.worktree),
            ("ssh-agent", self.ssh_agent),
            ("no-sandbox", self.no_sandbox),
        ];
        line.extend(switches.iter().filter(|it| it.1).map(|(flag, _)| format!(" --{flag}")));
        line
    }
}

/// One word for `sh`, and for fish too, where `\'` and `\\` are escapes even inside quotes.
fn quoted(word: &str) -> String {
    let mut line = String::from('\'');
    for (at, c) in word.char_indices() {
        let acts = || matches!(word[at + 1..].chars().next(), None | Some('\\' | '\''));
        match c {
            '\'' | '\\' if c == '\'' || acts() => line.extend(['\'', '\\', c, '\'']),
            _ => line.push(c),
        }
    }
    line + "'"
}

/// What to type for a test: its name, or where that is too long or cannot be printed, a part.
/// `is_unique` says whether a part is in one name only.
pub fn part_that_picks(name: &str, mut is_unique: impl FnMut(&str) -> bool) -> String {
    let name = masked(&shown_name(name));
    let broken = UNPRINTABLE.iter().fold(name.clone(), |name, it| name.replace(it, "\n"));
    if broken == name && name.len() <= MAX_NAME {
        return name;
    }
    let mut parts = Vec::new();
    // From the end, where the cases of one test differ.
    for piece in broken.rsplit('\n') {
        let chars: Vec<char> = piece.chars().collect();
        parts.extend(chars.rchunks(PART_CHARS).map(|it| String::from_iter(it).trim().to_owned()));
    }
    parts.retain(|part| !part.is_empty());
    parts.sort_by_key(|part| part.len() < PART_CHARS / 4);
    match parts.iter().take(MAX_PARTS_TRIED).find(|part| is_unique(part)) {
        Some(part) => part.clone(),
        None if broken == name && name.len() <= MAX_WHOLE_NAME => name,
        None => parts.into_iter().next().unwrap_or_else(|| shown_name(&broken)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::pick_tests;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(crate::testing::seeded(256))]

        #[test]
        fn a_command_has_one_word_for_the_test_and_that_picks_it(
            name in r#"(-|'|\\|"|\n|\$\(x\)|;|`|\x1b\[1m|##\[|é| |[a-z]{1,90}){0,12}Q"#,
        ) {
            let part = part_that_picks(&name, |part| part.contains('Q'));
            let asked = Asked { has_several_suites: true, ..Asked::default() };
            let command = asked.debug_command("xtask", &part, "-a b");
            prop_assert!(!command.contains(char::is_control) && !command.contains("##["));
            let words = shlex::split(&command).unwrap();
            prop_assert_eq!((words.len(), &*words[3]), (4, "--suite=-a b"));
            prop_assert!(!words[2].starts_with('-') && words[2].len() <= MAX_NAME + 1);
            let twin = name.replace('Q', "Z");
            prop_assert_eq!(pick_tests(&words[2], [(&*twin, true), (&*name, true)]), [1]);
        }
    }
}

//! What a run did not test, so that a pass implies no more than was run.

use crate::text::one_line;
use serde::{Deserialize, Serialize};

/// Starts each note that is made from [`Untested`].
const HEADING: &str = "Not tested: ";
/// In a note. The JSON has them all.
const MAX_NAMED: usize = 6;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Untested {
    /// Changed files that no suite built or loaded, from the top of the tree.
    pub files: Vec<String>,
    /// What the project's own test commands run, and this run did not.
    pub commands: Vec<String>,
}

impl Untested {
    /// Puts its own notes in the place of any that an earlier value made.
    pub fn tell(&self, notes: &mut Vec<String>) {
        notes.retain(|note| !note.starts_with(HEADING));
        let is_prose = |path: &&String| [".md", ".rst", ".txt"].iter().any(|it| path.ends_with(it));
        let (prose, code): (Vec<_>, Vec<_>) = self.files.iter().partition(is_prose);
        if let Some(files) = listed(code.into_iter().chain(prose).map(|it| one_line(it, 120))) {
            notes.push(format!("{HEADING}the change to {files}, which no suite built or loaded."));
        }
        if let Some(commands) =
            listed(self.commands.iter().map(|it| format!("`{}`", one_line(it, 80))))
        {
            notes.push(format!("{HEADING}{commands}, of the project's own test commands."));
        }
    }

    /// For the shards of one run: a file is tested if any of them loaded it.
    pub fn of_all<'a>(parts: impl Iterator<Item = &'a Self>) -> Self {
        let both = |mut all: Self, part: Self| {
            all.files.retain(|file| part.files.contains(file));
            all.add_commands(part.commands);
            all
        };
        parts.cloned().reduce(both).unwrap_or_default()
    }

    pub fn add_commands(&mut self, commands: impl IntoIterator<Item = String>) {
        for command in commands {
            if !self.commands.contains(&command) {
                self.commands.push(command);
            }
        }
    }
}

fn listed(mut items: impl Iterator<Item = String>) -> Option<String> {
    let named = items.by_ref().take(MAX_NAMED).collect::<Vec<_>>().join(", ");
    match items.count() {
        0 => Some(named).filter(|named| !named.is_empty()),
        more => Some(format!("{named} and {more} more")),
    }
}

//! The diff's lines by their words, so that a question about one test need not read them all.

use super::names::words;
use crate::model::Hunk;
use std::collections::HashMap;

#[derive(Clone, Copy)]
pub struct EditedLine<'a> {
    pub hunk: &'a Hunk,
    pub text: &'a str,
    pub is_added: bool,
}

pub struct EditedLines<'a> {
    all: Vec<EditedLine<'a>>,
    by_word: HashMap<&'a str, Vec<EditedLine<'a>>>,
}

impl<'a> EditedLines<'a> {
    pub fn of(hunks: &'a [Hunk]) -> Self {
        let (mut all, mut by_word) = (Vec::new(), HashMap::<_, Vec<_>>::new());
        for hunk in hunks {
            for (texts, is_added) in [(&hunk.removed, false), (&hunk.added, true)] {
                all.extend(texts.iter().map(|text| EditedLine { hunk, text, is_added }));
            }
        }
        for line in &all {
            words(line.text).into_iter().for_each(|it| by_word.entry(it).or_default().push(*line));
        }
        Self { all, by_word }
    }

    /// Those with the rarest of the phrase's words, and so every line that has them all.
    pub fn that_may_have<'s>(
        &'s self,
        phrase: &str,
    ) -> impl Iterator<Item = EditedLine<'a>> + use<'s, 'a> {
        let with = |word| self.by_word.get(word).map_or(&[][..], Vec::as_slice);
        let rarest = words(phrase).into_iter().map(with).min_by_key(|lines| lines.len());
        rarest.unwrap_or(&self.all).iter().copied()
    }
}

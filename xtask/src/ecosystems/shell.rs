//! Reads enough of a shell line to see which programs it runs, and writes it back unchanged.

use super::project::file_name;
use crate::config::is_variable_name;
use crate::text::quote;

/// One step of a line, between `&&`, `;` or line ends.
#[derive(Clone, Default)]
pub struct Command {
    /// What comes before the program: `NAME=value` words, and a launcher such as `uv run`.
    pub prefix: Vec<Word>,
    pub words: Vec<Word>,
    /// It has a pipe, a redirection or a subshell, so words cannot be added to its end.
    pub is_compound: bool,
}

#[derive(Clone, Default)]
pub struct Word {
    /// As it was written, so that the guest's shell still expands its globs and variables.
    pub source: String,
    /// Without quotes.
    pub text: String,
}

impl Word {
    pub fn literal(text: &str) -> Self {
        Self { source: quote(text), text: text.into() }
    }
}

/// The steps of `line`, or `None` if a quote or bracket is left open.
pub fn parse(line: &str) -> Option<Vec<Command>> {
    let (mut steps, mut words, mut word) = (Vec::new(), Vec::new(), Word::default());
    let (mut open_quote, mut depth, mut is_compound) = (None, 0u32, false);
    let mut chars = line.chars().chain(['\n']).peekable();
    while let Some(c) = chars.next() {
        let is_bare = open_quote.is_none() && depth == 0;
        if is_bare && c == '#' && word.source.is_empty() {
            while chars.next_if(|&c| c != '\n').is_some() {}
            continue;
        }
        let ends_step =
            is_bare && (c == ';' || c == '\n' || c == '&' && chars.next_if_eq(&'&').is_some());
        if ends_step || is_bare && c.is_ascii_whitespace() {
            if !word.source.is_empty() {
                words.push(std::mem::take(&mut word));
            }
            if ends_step && !words.is_empty() {
                let step = Command::of(std::mem::take(&mut words));
                steps.push(Command { is_compound: std::mem::take(&mut is_compound), ..step });
            }
            continue;
        }
        if c == '\\' && open_quote != Some('\'') {
            let escaped = chars.next()?;
            if escaped != '\n' {
                word.source.extend([c, escaped]);
                word.text.push(escaped);
            }
            continue;
        }
        match (open_quote, c) {
            (None, '\'' | '"' | '`') => open_quote = Some(c),
            (Some(open), _) if open == c => open_quote = None,
            (Some(_), _) => word.text.push(c),
            (None, _) => {
                is_compound |= is_bare && ("|&<>".contains(c) || c == '(' && words.is_empty());
                depth = (depth + u32::from(c == '(')).checked_sub(u32::from(c == ')'))?;
                word.text.push(c);
            }
        }
        word.source.push(c);
    }
    (word.source.is_empty() && words.is_empty()).then_some(steps)
}

pub fn last_step(line: &str) -> Option<Command> {
    parse(line)?.pop()
}

/// The steps before the first `&&` or line end, and the text after them, if each of the two means
/// the same in a shell of its own.
pub fn split_first(text: &str) -> Option<(Vec<Command>, &str)> {
    let line = text.lines().next().filter(|line| !line.contains("||"))?;
    let head = if line.contains('#') { line } else { line.split("&&").next()? };
    let rest = text[head.len()..].trim_start().trim_start_matches("&&").trim_start();
    Some((parse(head)?, rest))
}

impl Command {
    pub fn of(mut words: Vec<Word>) -> Self {
        let assigns = |word: &&Word| {
            word.source.split_once('=').is_some_and(|(name, _)| is_variable_name(name))
        };
        let prefix = words.drain(..words.iter().take_while(assigns).count()).collect();
        Self { prefix, words, is_compound: false }
    }

    /// The text of a word, or nothing.
    pub fn word(&self, index: usize) -> &str {
        self.words.get(index).map_or("", |word| &word.text)
    }

    /// Without its directory.
    pub fn program(&self) -> &str {
        file_name(self.word(0))
    }

    /// Whether any of `flags` is there, alone or as `flag=value`.
    pub fn has(&self, flags: &[&str]) -> bool {
        self.words.iter().any(|word| flags.contains(&flag_name(&word.text)))
    }

    /// Whether it is these words, and then nothing but flags.
    pub fn is_with_flags(&self, words: &[&str]) -> bool {
        let (start, flags) = self.words.split_at(words.len().min(self.words.len()));
        start.iter().map(|word| file_name(&word.text)).eq(words.iter().copied())
            && flags.iter().all(|word| word.text.starts_with('-'))
    }

    /// The values given to any of `flags`, as `flag value` or `flag=value`.
    pub fn values(&self, flags: &[&str]) -> Vec<&str> {
        let value = |index: usize| match self.word(index).split_once('=') {
            Some((_, joined)) => joined,
            None => self.word(index + 1),
        };
        let is_flag = |&index: &usize| flags.contains(&flag_name(self.word(index)));
        (0..self.words.len()).filter(is_flag).map(value).collect()
    }

    /// Drops `switches`, and `options` with their values.
    pub fn without(&self, switches: &[&str], options: &[&str]) -> Self {
        let mut is_value = false;
        let mut kept = self.clone();
        kept.words.retain(|word| {
            if std::mem::take(&mut is_value) {
                return false;
            }
            is_value = options.contains(&word.text.as_str());
            let name = flag_name(&word.text);
            !switches.contains(&name) && !options.contains(&name)
        });
        kept
    }

    /// Drops the words after the program that are neither flags nor the values of `options`.
    pub fn without_operands(&self, options: &[&str]) -> Self {
        let is_kept = |index: &usize| {
            *index == 0
                || self.word(*index).starts_with('-')
                || options.contains(&self.word(index - 1))
        };
        let words = (0..self.words.len()).filter(is_kept).map(|index| self.words[index].clone());
        Self { words: words.collect(), ..self.clone() }
    }

    /// The words after the program that are neither flags nor the values of `options`.
    pub fn operands(&self, options: &[&str]) -> impl Iterator<Item = &str> {
        let is_operand = |index: &usize| {
            !self.word(*index).starts_with('-') && !options.contains(&self.word(index - 1))
        };
        (1..self.words.len()).filter(is_operand).map(|index| self.word(index))
    }

    /// Adds a flag after the last one.
    pub fn add(&mut self, flag: Word) {
        self.words.insert(self.end_of_flags(), flag);
    }

    /// The same command, with its script's arguments as further flags.
    pub fn taking_flags(&self) -> Self {
        let mut command = self.clone();
        command.add(Word { source: "\"$@\"".into(), text: "--$@".into() });
        command
    }

    /// The same command from the word at `index` on.
    pub fn from(&self, index: usize) -> Self {
        let rest = Self::of(self.words[index.min(self.words.len())..].to_vec());
        Self { prefix: [&self.prefix[..], &rest.prefix].concat(), words: rest.words, ..*self }
    }

    /// The line for `sh`, with `added` after the last flag.
    pub fn line_ending(&self, added: &str) -> String {
        self.line_with(self.end_of_flags(), added)
    }

    /// The line for `sh`.
    pub fn line(&self) -> String {
        self.line_with(0, "")
    }

    /// The line without its variables and launcher.
    pub fn bare_line(&self) -> String {
        Self { prefix: Vec::new(), ..self.clone() }.line()
    }

    /// The line for `sh`, with `added` before the word at `index`.
    pub fn line_with(&self, index: usize, added: &str) -> String {
        let (before, after) = self.words.split_at(index.min(self.words.len()));
        let before = self.prefix.iter().chain(before).map(|word| word.source.as_str());
        let all = before.chain([added]).chain(after.iter().map(|word| word.source.as_str()));
        all.filter(|source| !source.is_empty()).collect::<Vec<_>>().join(" ")
    }

    /// Where a flag can be added last: at `--`, or else at the end.
    fn end_of_flags(&self) -> usize {
        self.words.iter().position(|word| word.text == "--").unwrap_or(self.words.len())
    }
}

/// Later steps depend on such a step's shell, so the line cannot be taken apart.
pub fn changes_shell(step: &Command) -> bool {
    let builtins = ". case cd do done elif else esac exit export fi for if pushd set source then trap unset until while { }";
    step.words.is_empty() || builtins.split(' ').any(|name| name == step.word(0))
}

/// The words of a list that is written with spaces between them.
pub fn words(list: &str) -> Vec<&str> {
    list.split(' ').collect()
}

fn flag_name(word: &str) -> &str {
    word.split('=').next().unwrap_or(word)
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    fn lines(line: &str) -> Option<Vec<String>> {
        Some(parse(line)?.iter().map(Command::line).collect())
    }

    #[test]
    fn steps_keep_their_quoting() {
        let line = "A='b c' run \"x && y\" *.js&&next $(a; b) # note; more\nlast";
        assert_eq!(lines(line).unwrap(), ["A='b c' run \"x && y\" *.js", "next $(a; b)", "last"]);
        assert_eq!(parse(line).unwrap()[0].word(1), "x && y");
    }

    #[test]
    fn pipes_and_open_quotes_are_noticed() {
        for line in ["a | b", "a >out", "a || b", "(a && b)", "a 2>&1"] {
            assert!(parse(line).unwrap()[0].is_compound, "{line}");
        }
        for line in ["a 'b", "a $(b", "a )"] {
            assert_eq!(lines(line), None, "{line}");
        }
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(256))]

        #[test]
        fn quoted_words_come_back(words in prop::collection::vec("[a-c '\"$;&|#()\\\\\n=é]{0,6}", 1..5)) {
            let steps = parse(&crate::text::quote_all(&words)).unwrap();
            let texts: Vec<&String> = steps[0].words.iter().map(|word| &word.text).collect();
            prop_assert_eq!((steps.len(), texts), (1, words.iter().collect()));
        }
    }
}

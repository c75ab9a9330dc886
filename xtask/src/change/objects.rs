//! Reads objects through one long-lived git, since starting git costs far more than an answer.

use super::Git;
use crate::text::decode;
use std::io::{self, BufRead, BufReader, PipeReader, PipeWriter, Read, Write};
use std::os::unix::process::CommandExt;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// No manifest or source file that we look into is larger.
const MAX_TEXT: usize = 16 << 20;

#[derive(Debug)]
pub struct Objects {
    git: Git,
    batch: Mutex<Option<Batch>>,
}

pub struct Object {
    pub kind: String,
    pub content: Vec<u8>,
}

/// However we end, git then finds its input closed and ends too.
#[derive(Debug)]
struct Batch {
    process: duct::Handle,
    questions: PipeWriter,
    answers: BufReader<PipeReader>,
}

impl Objects {
    /// Git starts with the first question.
    pub fn of(git: &Git) -> Self {
        Self { git: git.clone(), batch: Mutex::default() }
    }

    /// The text at `path` in a tree or commit. Links, to directories too, are followed inside it.
    pub fn text(&self, tree: &str, path: &str) -> Option<String> {
        let file = self.read(&format!("{tree}:{path}"), MAX_TEXT).filter(|it| it.kind == "blob")?;
        Some(decode(&file.content))
    }

    /// The value of a line such as `tree` or `committer`. `None` unless `id` is a commit's.
    pub fn commit_header(&self, id: &str, name: &str) -> Option<String> {
        let commit = self.read(id, MAX_TEXT).filter(|object| object.kind == "commit")?;
        let text = String::from_utf8_lossy(&commit.content);
        let mut headers = text.lines().take_while(|line| !line.is_empty());
        headers.find_map(|line| Some(line.strip_prefix(name)?.strip_prefix(' ')?.to_owned()))
    }

    /// `None` if it is absent, or has more than `limit` bytes.
    pub fn read(&self, name: &str, limit: usize) -> Option<Object> {
        // It would be two questions, and each later answer would be the wrong file's.
        if name.contains('\n') {
            return None;
        }
        let mut slot = self.batch();
        let mut batch = slot.take().or_else(|| Batch::start(&self.git).ok())?;
        let object = batch.ask(name, limit).ok()?;
        *slot = Some(batch);
        object
    }

    /// Git reads the list of directories that it borrows from only once.
    pub fn restart(&self) {
        *self.batch() = None;
    }

    fn batch(&self) -> MutexGuard<'_, Option<Batch>> {
        self.batch.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Batch {
    fn start(git: &Git) -> io::Result<Self> {
        let ((input, questions), (answers, output)) = (io::pipe()?, io::pipe()?);
        let command = git.expression(&["cat-file", "--batch", "--follow-symlinks"]);
        let command = command.stdin_file(input).stdout_file(output).stderr_null().unchecked();
        // Out of Ctrl-C's reach, since an interrupted run still writes its report. It ends with its input.
        let command = command.before_spawn(|command| Ok(_ = command.process_group(0)));
        Ok(Self { process: command.start()?, questions, answers: BufReader::new(answers) })
    }

    /// After an error, part of an answer may be unread.
    fn ask(&mut self, name: &str, limit: usize) -> io::Result<Option<Object>> {
        self.questions.write_all(format!("{name}\n").as_bytes())?;
        let mut header = String::new();
        if self.answers.read_line(&mut header)? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        // Content follows whatever ends in a size: an object, or a link that leads to none.
        let mut words = header.trim_end().rsplit(' ');
        let Some(Ok(size)) = words.next().map(str::parse::<usize>) else { return Ok(None) };
        if size > limit {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        let mut content = vec![0; size + 1];
        self.answers.read_exact(&mut content)?;
        content.pop();
        Ok(words.next().map(|kind| Object { kind: kind.into(), content }))
    }
}

impl Drop for Batch {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::fs;

    #[test]
    fn no_odd_question_spoils_the_next_answer() {
        let dir = tempfile::tempdir().unwrap();
        let git = Git::at(dir.path().try_into().unwrap());
        for (path, text) in [("a", "first"), ("b", "second"), ("a\nb", "odd")] {
            fs::write(dir.path().join(path), text).unwrap();
        }
        for (link, original) in [("near", "a"), ("out", "../a"), ("dead", "c"), ("loop", "loop")] {
            std::os::unix::fs::symlink(original, dir.path().join(link)).unwrap();
        }
        git.text(&["init"]).and(git.text(&["add", "-A"])).unwrap();
        let (tree, objects) = (git.text(&["write-tree"]).unwrap(), Objects::of(&git));

        for path in ["out", "dead", "loop", "a/b", "a\nb", "c blob 3", ""] {
            assert_eq!(objects.text(&tree, path), None, "{path}");
            assert_eq!(objects.text(&tree, "near").unwrap(), "first");
        }
        assert!(objects.read(&format!("{tree}:a"), 4).is_none());
        assert_eq!(objects.text(&tree, "b").unwrap(), "second");
    }
}

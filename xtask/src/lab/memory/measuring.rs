//! Code that may ask for a file's size, which leaves no access time. A false match costs only a run.

use super::inputs::{Places, place_of};
use crate::change::{Tree, both};
use crate::text::pattern;

/// Such code has one of these forms, in the syntax that both git and we understand.
const MEASURES: &[&str] = &[
    r#"[^[:alnum:]_](st_size|ST_SIZE|getsize|file_size|filesize|SEEK_END|SeekFrom::End|SeekEnd)"#,
    r"[sS]eek\([^)]*, *2\)|stat\(.*\)\[6\]",
    r"File(Test|s)?\.(size|zero|empty)|Pathname.*\.size|File\(.*\.length\(",
    r#"(^|[^[:alnum:]_.-])(stat|du)["',]* +["']*[-$/.]"#,
    r#"(^|[^[:alnum:]_.-])(wc["',]* +["']*-[cm]|ls["',]* +["']*-[[:alpha:]]*[lsS])"#,
    r"(test|\[) +(! +)?-s |find .* -(size|empty)",
    r#"(\(|if|unless|=) *-[sz] +["'$]"#,
];
/// Or it takes a file's record, and may hand that to other code. Python's has a name for the size.
const STATS: &str = r"[sS]tat(Sync|x)?\(|metadata\(|\.Info\(\)|stats: *true|FileInfo";

pub fn may_measure(code: &str) -> bool {
    pattern(&[MEASURES, &[STATS]].concat()).is_match(code)
}

pub fn files_in(tree: &Tree) -> Option<Places> {
    let paths: Vec<&[u8]> = tree.raw_paths().collect();
    let search = |forms: &str, outside: &str| -> Option<Places> {
        let args = ["grep", "-l", "-z", "-I", "-E", "-e", forms, tree.id(), "--"];
        let args = [&args[..], &[":!*-lock.*", outside]].concat();
        let search = tree.store().git.expression(&args).stdin_null().stdout_capture().stderr_null();
        let output = search.unchecked().run().ok()?;
        let records = output.stdout.split(|&byte| byte == 0);
        let found = records.filter_map(|it| place_of(&paths, it.get(tree.id().len() + 1..)?));
        matches!(output.status.code(), Some(0 | 1)).then(|| found.collect())
    };
    let (one, other) = both(|| search(&MEASURES.join("|"), ":!*.lock"), || search(STATS, ":!*.py"));
    Some(&one? | &other?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_request_for_a_size_is_told_from_words_that_look_like_one() {
        for code in [
            "Path('a').stat().st_size",
            "os.path.getsize(name)",
            "run(['wc', '-c', name])",
            "exports.info = (name) => fs.statSync(name)",
            "fs::metadata(name)?.len()",
            "info, _ := os.Stat(name); info.Size()",
            "file.seek(0, 2)",
            "exit(-s 'page' > 9)",
            "[ -s page ]",
            "[ $(stat -c %s page) = 2 ]",
            "find . -size +1M",
        ] {
            assert!(may_measure(code), "{code}");
        }
        for code in ["def test_sized(): pass", "# non-empty, of any size"] {
            assert!(!may_measure(code), "{code}");
        }
    }
}

//! Code that may ask for a file's size, which leaves no access time. A false match costs only a run.

use super::inputs::{Places, place_of};
use crate::change::Tree;
use crate::text::pattern;

/// Such code has one of these forms, in the syntax that both git and we understand.
const MEASURES: &[&str] = &[
    r#"[^[:alnum:]_](st_size|ST_SIZE|getsize|file_size|filesize|SEEK_END|SeekFrom::End|SeekEnd)"#,
    r"[sS]eek\([^)]*, *2\)",
    r"File(Test|s)?\.(size|zero|empty)|Pathname.*\.size|File\(.*\.length\(",
    r#"(^|[^[:alnum:]_.-])(stat|du)["',]* +["']*[-$/.]"#,
    r#"(^|[^[:alnum:]_.-])(wc["',]* +["']*-[cm]|ls["',]* +["']*-[[:alpha:]]*[lsS])"#,
    r"(test|\[) +(! +)?-s |find .* -(size|empty)",
    r#"(\(|if|unless|=) *-[sz] +["'$]"#,
];
/// Or it has both of these.
const STATS: &str = r"[sS]tat(Sync|x)?\(|metadata\(|\.Info\(\)|stats: *true|FileInfo";
const SIZES: &str = r"[sS]ize|\.len\(\)|\[6\]";

fn both_patterns() -> [String; 2] {
    [STATS, SIZES].map(|forms| format!("{}|{forms}", MEASURES.join("|")))
}

pub fn may_measure(code: &str) -> bool {
    both_patterns().iter().all(|forms| pattern(&[forms]).is_match(code))
}

pub fn files_in(tree: &Tree) -> Option<Places> {
    let [first, second] = both_patterns();
    let args = ["grep", "-l", "-z", "-I", "-E", "--all-match", "-e", &first, "-e", &second];
    let args = [&args[..], &[tree.id(), "--", ":!*.lock", ":!*-lock.*"]].concat();
    let search = tree.store().git.expression(&args).stdin_null().stdout_capture().stderr_null();
    let output =
        search.unchecked().run().ok().filter(|it| matches!(it.status.code(), Some(0 | 1)))?;
    let records = output.stdout.split(|&byte| byte == 0);
    let paths: Vec<&[u8]> = tree.raw_paths().collect();
    Some(records.filter_map(|it| place_of(&paths, it.get(tree.id().len() + 1..)?)).collect())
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
            "const found = fs.statSync(name);\nassert(found.size < 9)",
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
        for code in ["def test_sized(): pass", "# non-empty, of any size", "os.stat(name).st_mode"]
        {
            assert!(!may_measure(code), "{code}");
        }
    }
}

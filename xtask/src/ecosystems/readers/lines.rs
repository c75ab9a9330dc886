//! Lines of output and of reports.

use std::borrow::Cow;
use std::io::{BufRead, Read};

/// The rest of a longer line in a report is dropped.
const MAX_LINE: u64 = 1 << 20;

/// Most lines have no colour, and need no copy.
pub fn uncoloured(line: &str) -> Cow<'_, str> {
    if line.contains('\x1b') { crate::text::inert(line).into() } else { line.into() }
}

/// Calls `each` with every line of a report, without its line ending.
pub fn for_each_line(file: &mut dyn BufRead, mut each: impl FnMut(&str)) {
    let mut line = Vec::new();
    while file.take(MAX_LINE).read_until(b'\n', &mut line).is_ok_and(|length| length > 0) {
        if !line.ends_with(b"\n") && file.skip_until(b'\n').is_err() {
            return;
        }
        each(String::from_utf8_lossy(&line).trim_end_matches(['\n', '\r']));
        line.clear();
    }
}

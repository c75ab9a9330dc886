//! A guest's two streams, passed on to ours without their secrets.

use super::terminal::Sink;
use crate::model::Stream;
use crate::text::{Masker, inert};
use std::io;

#[derive(Default)]
pub struct Passthrough([Masker; 2]);

impl Passthrough {
    pub fn pass(&mut self, stream: Stream, chunk: &[u8]) -> io::Result<()> {
        show(Sink(stream), &self.0[stream as usize].mask(chunk, false))
    }

    /// Shows what was held back as the possible start of a secret.
    pub fn finish(mut self) {
        for stream in [Stream::Out, Stream::Err] {
            let _ = show(Sink(stream), &self.0[stream as usize].mask(b"", true));
        }
    }
}

/// A pipe or file gets the guest's bytes exactly. A terminal gets only text.
fn show(sink: Sink, bytes: &[u8]) -> io::Result<()> {
    if sink.is_terminal() {
        return sink.write_raw(inert(&String::from_utf8_lossy(bytes)).as_bytes());
    }
    sink.write_raw(bytes)
}

//! Moves a child's streams on threads, so that its reader can keep a deadline.

use crate::model::Stream;
use std::io::{self, PipeWriter, Read};
use std::sync::mpsc::SyncSender;

/// A pipe whose content arrives on the channel. The channel is bounded, so a flood waits.
pub fn forward(stream: Stream, sender: SyncSender<(Stream, Vec<u8>)>) -> io::Result<PipeWriter> {
    let (mut reader, writer) = io::pipe()?;
    std::thread::spawn(move || pump(&mut reader, |chunk| sender.send((stream, chunk)).is_ok()));
    Ok(writer)
}

pub fn pump(reader: &mut dyn Read, mut deliver: impl FnMut(Vec<u8>) -> bool) {
    let mut buffer = vec![0; 1 << 16];
    while let Ok(count @ 1..) = reader.read(&mut buffer) {
        if !deliver(buffer[..count].to_vec()) {
            break;
        }
    }
}

//! Takes a socket's clients for as long as the run lasts.

use std::io;
use std::time::Duration;

const PAUSE: Duration = Duration::from_millis(20);

/// `accept` fails for a moment when descriptors or memory run out, or a client has gone already.
pub fn patiently<T>(incoming: impl Iterator<Item = io::Result<T>>) -> impl Iterator<Item = T> {
    incoming.filter_map(|client| client.inspect_err(|_| std::thread::sleep(PAUSE)).ok())
}

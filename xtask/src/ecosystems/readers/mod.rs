//! Formats that ecosystems share. Every reader keeps what it could read, in bounded memory.

pub mod collector;
pub mod events;
pub mod junit;
pub mod lines;
#[cfg(test)]
mod score_tests;
pub mod tap;
#[cfg(test)]
pub mod tests;

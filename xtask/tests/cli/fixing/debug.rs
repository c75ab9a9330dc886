//! `debug`.

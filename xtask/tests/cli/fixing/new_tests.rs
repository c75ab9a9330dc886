//! `--check-tests`.

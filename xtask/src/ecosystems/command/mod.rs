//! Any other command: its JUnit files or its output if we can read them, or else its exit status.

pub mod reader;
mod runner;

pub use runner::Plain;

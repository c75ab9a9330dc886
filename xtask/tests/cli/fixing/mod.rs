//! From a verdict to a fix.

mod debug;
mod interrupt;
mod new_tests;
mod progress;
mod report;
mod show;

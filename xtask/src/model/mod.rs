//! The nouns that the other folders share. No I/O happens here.

pub mod event;
mod evidence;
mod guest;
mod report;
mod results;

pub use evidence::*;
pub use guest::*;
pub use report::*;
pub use results::*;

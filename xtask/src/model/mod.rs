//! The nouns that the other folders share. No I/O happens here.

mod asked;
pub mod event;
mod evidence;
mod experiment;
mod guest;
mod ledger;
mod naming;
mod report;
mod results;
mod source_file;
mod sources;
mod untested;

pub use asked::*;
pub use evidence::*;
pub use experiment::*;
pub use guest::*;
pub use ledger::*;
pub use naming::*;
pub use report::*;
pub use results::*;
pub use source_file::*;
pub use sources::*;
pub use untested::*;

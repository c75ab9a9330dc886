//! Puts a tree's files in a directory or an archive that no guest has touched.

mod archive;
mod directory;
mod owner;
mod walk;

pub use archive::pack;
pub use directory::unpack;
pub use owner::Owner;

//! The hook under a real `git push`, `init`, completions and the command reference.

pub mod alias;
pub mod clone;
mod init;
mod install;
mod proof;
mod pushes;
mod reference;

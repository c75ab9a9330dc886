//! Where smolvm keeps one machine's disks and records: a directory of ours, which teardown removes
//! with every process that belongs to it. So we never touch the user's own machines.
//!
//! Only on Linux does smolvm take such a directory. Elsewhere it uses its own, and clears up itself.

use super::super::RunDir;
use super::super::boot::child_environment;
use super::super::entries::Draft;
use super::super::image::Image;
use super::super::teardown::{MACHINE_VARIABLE, end_machine};
use anyhow::Result;
use camino::Utf8Path;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

/// In the cache and not in TMPDIR, which is often memory.
pub const MACHINES: &str = "machines";
/// What smolvm makes of an image, by its place in smolvm's directory and in the image's entry.
const KEPT_WITH_THE_IMAGE: [(&str, &str); 2] =
    [(".cache/smolvm-image-archives", "archives"), (".cache/smolvm/image-seeds", "seeds")];

pub struct Machine {
    program: PathBuf,
    state: Draft,
}

impl Machine {
    pub fn create(program: &Path, run_dir: &RunDir, image: Option<&Image>) -> Result<Self> {
        let state = Draft::begin(MACHINES, run_dir)?;
        run_dir.end_machine_at_end(&state.dir)?;
        if let Some(image) = image {
            fs::create_dir_all(state.dir.join(".cache/smolvm"))?;
            for (theirs, ours) in KEPT_WITH_THE_IMAGE {
                fs::create_dir_all(image.dir.join(ours))?;
                std::os::unix::fs::symlink(image.dir.join(ours), state.dir.join(theirs))?;
            }
        }
        Ok(Self { program: program.into(), state })
    }

    pub fn dir(&self) -> &Utf8Path {
        &self.state.dir
    }

    /// `smolvm machine VERB ARGS`.
    pub fn command(&self, verb: &str, args: Vec<String>) -> duct::Expression {
        let mut all = vec!["machine".to_owned(), verb.to_owned()];
        if cfg!(target_os = "linux") {
            all.extend(["--state-dir".to_owned(), self.dir().to_string()]);
        }
        let mark = (MACHINE_VARIABLE.into(), self.dir().into());
        smolvm(&self.program, all.into_iter().chain(args), Some(mark))
    }
}

impl Drop for Machine {
    fn drop(&mut self) {
        end_machine(self.dir().as_std_path());
    }
}

pub fn smolvm(
    program: &Path,
    args: impl IntoIterator<Item: Into<OsString>>,
    variable: Option<(OsString, OsString)>,
) -> duct::Expression {
    duct::cmd(program, args)
        // As root, smolvm would switch to a uid that cannot read our 0700 directories, and open
        // the home directory to others so that it can reach its own files.
        .env("SMOLVM_VM_UID_DROP", "off")
        // It would watch every directory of every mount, to tell the guest of edits.
        .env("SMOL_NO_HOT_RELOAD", "1")
        .full_env(child_environment().chain(variable))
}

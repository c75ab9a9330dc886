//! Where smolvm keeps one machine's records and disks: directories of ours, which teardown removes
//! with every process that belongs to them. So we never touch the user's own machines.
//!
//! Only on Linux does smolvm take such a directory. Elsewhere it uses its own, and clears up itself.

use crate::boundary::RunDir;
use crate::boundary::entries::Draft;
use crate::boundary::launch::{BootImage, child_environment};
use crate::boundary::teardown::{MACHINE_VARIABLE, end_machine, remove_tree};
use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};
use std::ffi::OsString;
use std::fs;
use std::hash::{BuildHasher, RandomState};
use std::os::unix::fs::{DirBuilderExt, symlink};
use std::path::{Path, PathBuf};
use std::time::Duration;

/// Not in TMPDIR or the cache, whose paths may be long. smolvm's sockets lie 53 bytes below this
/// directory, and a socket's path has room for 107.
const STATE_PREFIX: &str = "/tmp/xtask-observe-vm.";
/// For the disks. In the cache and not in TMPDIR, which is often memory.
pub const MACHINES: &str = "machines";
/// What smolvm makes of an image, by its place in smolvm's directory and in the image's entry.
const KEPT_WITH_THE_IMAGE: [(&str, &str); 2] =
    [(".cache/smolvm-image-archives", "archives"), (".cache/smolvm/image-seeds", "seeds")];

const QUERY_LIMIT: Duration = Duration::from_secs(60);

pub struct Machine {
    program: PathBuf,
    state: Utf8PathBuf,
    disks: Draft,
}

impl Machine {
    pub fn create(program: &Path, run_dir: &RunDir, image: Option<&BootImage>) -> Result<Self> {
        let disks = Draft::begin(MACHINES, run_dir)?;
        // Random, since every user can write there.
        let unique = RandomState::new().hash_one(());
        let state = Utf8PathBuf::from(format!("{STATE_PREFIX}{unique:016x}"));
        run_dir.end_machine_at_end(&state)?;
        let made = fs::DirBuilder::new().mode(0o700).create(&state);
        made.with_context(|| format!("cannot create {state}"))?;
        fs::create_dir_all(state.join(".cache/smolvm"))?;
        symlink(&disks.dir, state.join(".cache/smolvm/vms"))?;
        if let Some(image) = image {
            for (theirs, ours) in KEPT_WITH_THE_IMAGE {
                fs::create_dir_all(image.dir.join(ours))?;
                symlink(image.dir.join(ours), state.join(theirs))?;
            }
        }
        Ok(Self { program: program.into(), state, disks })
    }

    pub fn disks(&self) -> &Utf8Path {
        &self.disks.dir
    }

    /// `smolvm machine VERB ARGS`.
    pub fn command(&self, verb: &str, args: Vec<String>) -> duct::Expression {
        self.command_with(verb, args, [])
    }

    /// The same, with more variables.
    pub fn command_with<'a>(
        &'a self,
        verb: &str,
        args: Vec<String>,
        variables: impl IntoIterator<Item = (String, &'a str)>,
    ) -> duct::Expression {
        let mut all = vec!["machine".to_owned(), verb.to_owned()];
        if cfg!(target_os = "linux") {
            all.extend(["--state-dir".to_owned(), self.state.to_string()]);
        }
        let mark = (MACHINE_VARIABLE.into(), self.state.as_str());
        smolvm(&self.program, all.into_iter().chain(args), variables.into_iter().chain([mark]))
    }
}

impl Drop for Machine {
    fn drop(&mut self) {
        end_machine(self.state.as_std_path());
        let _ = remove_tree(self.disks().as_std_path());
    }
}

pub fn name_in(boot_log: &str) -> Option<&str> {
    Some(boot_log.split_once("ephemeral machine (")?.1.split_once(')')?.0)
}

pub fn smolvm<'a>(
    program: &Path,
    args: impl IntoIterator<Item: Into<OsString>>,
    variables: impl IntoIterator<Item = (String, &'a str)>,
) -> duct::Expression {
    let variables = variables.into_iter().map(|(name, value)| (name.into(), value.into()));
    duct::cmd(program, args)
        // As root, smolvm would switch to a uid that cannot read our 0700 directories, and open
        // the home directory to others so that it can reach its own files.
        .env("SMOLVM_VM_UID_DROP", "off")
        // It would watch every directory of every mount, to tell the guest of edits.
        .env("SMOL_NO_HOT_RELOAD", "1")
        .full_env(child_environment().chain(variables))
}

/// The stdout of a short command that succeeds.
pub fn query(command: duct::Expression) -> Option<String> {
    let child = command.stdin_null().stdout_capture().stderr_null().start().ok()?;
    let output = child.wait_timeout(QUERY_LIMIT).ok()?;
    let output = output.map(|output| String::from_utf8_lossy(&output.stdout).into());
    let _ = child.kill();
    output
}

//! Runs the tool on one backend, as ourselves or as an ordinary user.

use super::{Run, World, XTASK};
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

const ORDINARY_USER: u32 = 1000;

pub struct Boundary {
    pub flags: Vec<String>,
    pub isolation: &'static str,
    /// If the tests run as root, give that up for the tool.
    pub as_ordinary_user: bool,
}

impl Boundary {
    pub fn namespace() -> Self {
        Self {
            flags: vec!["--backend=namespace".into()],
            isolation: "namespace",
            as_ordinary_user: false,
        }
    }

    pub fn unprivileged_namespace() -> Self {
        Self { as_ordinary_user: true, ..Self::namespace() }
    }

    /// The control: no boundary at all.
    pub fn none() -> Self {
        Self { flags: vec!["--no-sandbox".into()], isolation: "none", as_ordinary_user: false }
    }

    /// `args` starts with the subcommand.
    pub fn command(&self, world: &World, args: &[&str]) -> Command {
        let mut command = match self.ordinary_user(world) {
            Some((uid, gid)) => {
                // The build directory may be closed to that user.
                let copy = world.dir.join("xtask");
                if !copy.exists() {
                    Run::of(world.command("install").arg(XTASK).arg(&copy)).exits(0);
                }
                let mut command = world.command(copy);
                command.uid(uid).gid(gid);
                command
            }
            None => world.command(XTASK),
        };
        command.arg(args[0]).args(&self.flags).args(&args[1..]);
        command
    }

    /// Git, as the user that runs the tool.
    pub fn git(&self, world: &World, args: &[&str]) -> Run {
        let mut command = world.command("git");
        if let Some((uid, gid)) = self.ordinary_user(world) {
            command.uid(uid).gid(gid);
        }
        Run::of(command.args(args))
    }

    /// Gives the world to that user, if we are to switch and can.
    fn ordinary_user(&self, world: &World) -> Option<(u32, u32)> {
        let is_root = fs::metadata("/proc/self").is_ok_and(|us| us.uid() == 0);
        let mut chown = world.command("chown");
        chown.args(["-hR", "1000:1000"]).arg(&world.dir);
        if !self.as_ordinary_user || !is_root || Run::of(&mut chown).status != 0 {
            return None;
        }
        let kvm_group = fs::metadata("/dev/kvm").map(|kvm| kvm.gid()).ok().filter(|&gid| gid != 0);
        Some((ORDINARY_USER, kvm_group.unwrap_or(ORDINARY_USER)))
    }

    pub fn run(&self, world: &World, args: &[&str]) -> Run {
        Run::of(&mut self.command(world, args))
    }

    pub fn exec(&self, world: &World, script: &str) -> Run {
        self.run(world, &["exec", "--", "sh", "-c", script])
    }

    /// Starts a script, and returns once it has printed a line.
    pub fn start(&self, world: &World, script: &str) -> Child {
        let mut child = self
            .command(world, &["exec", "--", "sh", "-c", script])
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut line = String::new();
        std::io::BufRead::read_line(
            &mut std::io::BufReader::new(child.stdout.as_mut().unwrap()),
            &mut line,
        )
        .unwrap();
        assert!(!line.is_empty(), "the guest never spoke");
        child
    }
}

/// Other processes whose command line or environment holds `text`.
pub fn processes_with(text: &str) -> Vec<String> {
    let holds = |dir: &std::path::Path, file| {
        let content =
            String::from_utf8_lossy(&fs::read(dir.join(file)).unwrap_or_default()).into_owned();
        content.contains(text)
    };
    let dirs = fs::read_dir("/proc").into_iter().flatten().flatten().map(|entry| entry.path());
    let found = dirs.filter(|dir| holds(dir, "cmdline") || holds(dir, "environ"));
    found
        .map(|dir| {
            format!(
                "{}: {}",
                dir.display(),
                fs::read_to_string(dir.join("cmdline")).unwrap_or_default()
            )
        })
        .collect()
}

pub fn signal(child: &Child, signal: i32) {
    // SAFETY: no memory is involved, and the child has not been waited for, so the id is its own.
    assert_eq!(unsafe { libc::kill(child.id() as i32, signal) }, 0);
}

/// Every file under the repository, `.git` included, with its mode and content.
pub fn fingerprint(world: &World) -> Vec<(std::path::PathBuf, u32, Vec<u8>)> {
    let (mut pending, mut files) = (vec![world.repo.clone()], Vec::new());
    while let Some(path) = pending.pop() {
        let found = path.symlink_metadata().unwrap();
        if found.is_dir() {
            pending.extend(fs::read_dir(&path).unwrap().map(|entry| entry.unwrap().path()));
        }
        let content = if found.is_file() { fs::read(&path).unwrap() } else { Vec::new() };
        files.push((path, found.mode(), content));
    }
    files.sort();
    files
}

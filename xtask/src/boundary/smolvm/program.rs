//! The installed smolvm: finding it, proving that it boots, and starting a guest with it.

use super::denials::Denials;
use super::machine::{self, Machine, query};
use super::{editor, failure, flags};
use crate::boundary::RunDir;
use crate::boundary::guest::{Guest, NeverBooted};
use crate::boundary::launch::{Entrance, Launch, Started, held_variable};
use crate::config::{Settings, cache};
use crate::exit::cannot_observe;
use crate::model::event;
use crate::text::{digest, one_line};
use anyhow::{Context, Result};
use std::path::PathBuf;
use std::rc::Rc;
use std::time::Duration;

/// The version that the flags used here were checked against.
const OLDEST: [u32; 2] = [1, 37];
const BOOT_LIMIT: Duration = Duration::from_secs(300);
/// The least time that a guest gets to boot and to fill its disk, whatever the tests' limit is.
const GUEST_BOOT_LIMIT: Duration = Duration::from_secs(900);
const UNPACK_LIMIT: Duration = Duration::from_secs(3600);
const ATTEMPTS: u32 = 3;
const TRIALS: &str = "smolvm-boots-v1";
const BOOTED: &str = "the-guest-is-up";

#[derive(Clone)]
pub struct Smolvm {
    program: PathBuf,
    pub version: String,
}

impl Smolvm {
    pub fn find() -> Result<Self> {
        let install = "install smolvm 1.37 or later (github.com/smol-machines/smolvm); or, on Linux, accept a shared kernel with --backend namespace";
        let program = which::which("smolvm")
            .map_err(|_| cannot_observe("smolvm is not installed", install))?;
        let said = query(machine::smolvm(&program, ["--version"], [])).unwrap_or_default();
        let version = said
            .split_whitespace()
            .map(|word| word.trim_start_matches('v'))
            .find(|word| word.starts_with(|c: char| c.is_ascii_digit()));
        let version = one_line(version.unwrap_or_default(), 40);
        let numbers: Vec<u32> = version.split('.').map_while(|part| part.parse().ok()).collect();
        match numbers.get(..2) {
            Some(numbers) if numbers >= &OLDEST[..] => Ok(Self { program, version }),
            Some(_) => Err(cannot_observe(format!("smolvm {version} is too old"), install)),
            None => Err(cannot_observe("`smolvm --version` gives no version", install)),
        }
    }

    /// Only a boot proves that a machine can run smolvm. This one is of smolvm's own small system.
    pub fn try_boot(&self, settings: &Settings) -> Result<()> {
        self.despite_stalls(|| self.try_boot_once(settings))
    }

    fn try_boot_once(&self, settings: &Settings) -> Result<()> {
        let run_dir = RunDir::create(false)?;
        let machine = Machine::create(&self.program, &run_dir, None)?;
        let mut args = flags::resources(settings, BOOT_LIMIT);
        args.extend(["--", "echo", BOOTED].map(str::to_owned));
        let log = run_dir.path().join("log");
        let command =
            machine.command("run", args).stdin_null().stderr_to_stdout().stdout_path(&log);
        run_dir.end(&run_dir.start(&command.unchecked())?, BOOT_LIMIT);
        let log = String::from_utf8_lossy(&std::fs::read(log)?).into_owned();
        if !log.lines().any(|line| line.trim() == BOOTED) {
            return Err(NeverBooted(log).into());
        }
        cache::remember(TRIALS, &self.identity(), BOOTED);
        Ok(())
    }

    /// Spares later runs the trial, until a boot fails.
    pub fn has_booted_before(&self) -> bool {
        cache::recall(TRIALS, &self.identity()).as_deref() == Some(BOOTED)
    }

    /// A boot can stall on a busy or emulated machine. Nothing has run by then, so it is repeated.
    fn despite_stalls<T>(&self, mut boot: impl FnMut() -> Result<T>) -> Result<T> {
        let mut attempts = 0;
        loop {
            let NeverBooted(log) = match boot() {
                Ok(booted) => return Ok(booted),
                Err(error) => error.downcast()?,
            };
            attempts += 1;
            if attempts == ATTEMPTS || !failure::has_stalled(&log) {
                if self.has_booted_before() {
                    cache::remember(TRIALS, &self.identity(), "");
                }
                return Err(failure::explain(&log));
            }
            event::status(&format!("{}; trying again", failure::STALLED));
        }
    }

    fn identity(&self) -> String {
        format!("{} {}", self.program.display(), self.version)
    }

    pub fn start<'a>(&self, launch: &Launch<'a>) -> Result<Guest<'a>> {
        let image = launch.image.as_ref().context("a microVM needs an image")?;
        let mut limit = launch.settings.timeout.max(GUEST_BOOT_LIMIT);
        // smolvm unpacks an image anew for each of its versions and each size of disk.
        let (version, disk_mib) = (digest(&self.version), launch.settings.disk_mib);
        let unpacked = image.dir.join(format!("unpacked-{}-{disk_mib}", &version[..8]));
        if image.path.is_file() && !unpacked.exists() {
            event::status(&format!("unpacking the image {}, once", image.name));
            limit += UNPACK_LIMIT;
        }
        if launch.has_terminal {
            for (name, file) in
                ["busybox", "loader"].iter().zip(editor::find(&self.program).into_iter().flatten())
            {
                launch.layout.send_file(&format!("editor/{name}"), &file)?;
            }
        }
        let guest = self.despite_stalls(|| {
            let args = flags::of_guest(launch, image)?;
            let machine = Rc::new(Machine::create(&self.program, launch.run_dir, Some(image))?);
            let keys = launch.secrets.held.iter().enumerate();
            let keys = keys.map(|(index, key)| (held_variable(index), key.value.as_str()));
            let command = machine.command_with("run", args, keys);
            let disk = vec![machine.disks().to_owned()];
            let denials = Denials::of(machine.clone());
            let entrance = Entrance::Carried(Box::new(move |boot_log, script, has_terminal| {
                let name = machine::name_in(boot_log).context("smolvm did not name its machine")?;
                Ok(machine.command("exec", flags::of_session(name, script, has_terminal)))
            }));
            let incidents = Box::new(move |boot_log: &str| denials.read(boot_log));
            Guest::start(launch, Started { command, incidents, disk, entrance }, limit)
        })?;
        std::fs::File::create(unpacked)?;
        Ok(guest)
    }
}

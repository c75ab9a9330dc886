//! The microVM backend: one ephemeral `smolvm machine run` for each guest.

mod denials;
mod failure;
mod flags;
mod machine;

pub use failure::despite_stalls;
pub use machine::MACHINES;

use super::RunDir;
use crate::config::{Settings, cache};
use crate::exit::cannot_observe;
use crate::lab::image::Image;
use crate::lab::sandbox::{Launch, Started};
use crate::text::{digest, one_line};
use anyhow::Result;
use camino::Utf8PathBuf;
use denials::Denials;
use machine::Machine;
use std::path::PathBuf;
use std::time::Duration;

/// The version that the flags used here were checked against.
const OLDEST: [u32; 2] = [1, 37];
const BOOT_LIMIT: Duration = Duration::from_secs(300);
const QUERY_LIMIT: Duration = Duration::from_secs(60);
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
        let said = query(machine::smolvm(&program, ["--version"], None)).unwrap_or_default();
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
        despite_stalls(|| self.try_boot_once(settings))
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
            return Err(self.boot_failure(&log));
        }
        cache::remember(TRIALS, &self.identity(), BOOTED);
        Ok(())
    }

    /// Spares later runs the trial, until a boot fails.
    pub fn has_booted_before(&self) -> bool {
        cache::recall(TRIALS, &self.identity()).as_deref() == Some(BOOTED)
    }

    pub fn boot_failure(&self, log: &str) -> anyhow::Error {
        if self.has_booted_before() {
            cache::remember(TRIALS, &self.identity(), "");
        }
        failure::explain(log)
    }

    fn identity(&self) -> String {
        format!("{} {}", self.program.display(), self.version)
    }

    pub fn command(&self, launch: &Launch, image: &Image) -> Result<Started> {
        let args = flags::of_guest(launch, image)?;
        let machine = Machine::create(&self.program, launch.sandbox.run_dir, Some(image))?;
        let (command, disk) = (machine.command("run", args), machine.disks().to_owned());
        let denials = Denials::of(machine);
        Ok(Started { command, disk, ledger: Box::new(move |boot_log| denials.read(boot_log)) })
    }

    /// A file that we make once smolvm has unpacked `image`, as it does for each version and disk.
    pub fn unpacked_note(&self, image: &Image, settings: &Settings) -> Utf8PathBuf {
        image.dir.join(format!("unpacked-{}-{}", &digest(&self.version)[..8], settings.disk_mib))
    }
}

/// The stdout of a short command that succeeds.
fn query(command: duct::Expression) -> Option<String> {
    let child = command.stdin_null().stdout_capture().stderr_null().start().ok()?;
    let output = child.wait_timeout(QUERY_LIMIT).ok()?;
    let output = output.map(|output| String::from_utf8_lossy(&output.stdout).into());
    let _ = child.kill();
    output
}

//! Everything that an ecosystem's folder tells the rest.

use super::declared::Declarations;
use super::discovery::Source;
use super::image::Image;
use super::layout::Layout;
use super::toolchains::{Toolchain, Versions};
use super::{
    Caches, Changed, Command, Companion, Install, Kind, Paths, Project, Purpose, Reader, Sharing,
};

pub struct Description {
    /// A line of `sh` that prints the toolchain's name and version.
    pub version_command: &'static str,
    pub toolchain: Toolchain,
    /// Without it, a guest that has no image uses the toolchain on PATH.
    pub versions: Option<Versions>,
    pub image: Image,
    /// Lines of `sh` for the boot of every sandbox. `$image` names a microVM's image.
    pub boot: &'static str,
    pub registries: Source,
    pub layout: Layout,
    /// Whether a directory has no tests unless it is a project.
    pub needs_manifest: bool,
    pub precedence: Precedence,
    /// A command that mentions one of these needs the project set up.
    pub programs: &'static [&'static str],
    pub install: fn(&Project, Purpose) -> Install,
    /// If a command of a configured set-up only installs dependencies: what it reads and writes
    /// besides [`Install::sharing`].
    pub plain_install: fn(&Project, &Command) -> Option<Sharing>,
    pub caches: fn() -> Caches,
    /// The first that a project uses is its runner.
    pub runners: &'static [Kind],
    pub commands: Commands,
}

/// Whether an ecosystem's projects are suites wherever they are.
pub enum Precedence {
    Primary,
    /// Its files often only serve another ecosystem's project, as a Gemfile does a docs site.
    Secondary {
        /// Whether a project is one in its own right, even beside such another.
        is_main: fn(&Project) -> bool,
    },
}

/// How to find a runner in a line that does not start with one.
pub struct Commands {
    /// These start the program that a later word names, and must stay.
    pub launchers: &'static [&'static str],
    /// Takes off a wrapper that the guest does not need.
    pub unwrap: fn(&Project, &Command) -> Command,
    pub scripts: Option<Scripts>,
    /// For a runner whose output is recognisable among that of any command.
    pub output_reader: Option<fn(Paths) -> Box<dyn Reader>>,
    /// With these, what the project declares comes before a runner's usual command.
    pub declarations: Option<Declarations>,
    /// More commands, for what the detected ones of a suite leave out.
    pub companions: fn(&Project, &[Command], Changed) -> Vec<Companion>,
    /// The projects whose tests this one's command runs, wherever they are.
    pub delegates_to: fn(&Project) -> Vec<Project>,
    /// Whether a project is inside another whose own commands never reach it.
    pub is_left_out: fn(&Project) -> bool,
    /// With no manifest: whether it has tests besides the suites found, which these programs run.
    pub adds_to: fn(&Project, &[&str]) -> bool,
    /// The directories that hold tests with no manifest, given the one that the user is in.
    pub loose_projects: fn(&Project, &str) -> Vec<Project>,
}

impl Commands {
    pub const DIRECT: Self = Self {
        launchers: &[],
        unwrap: |_, command| command.clone(),
        scripts: None,
        output_reader: None,
        declarations: None,
        companions: |_, _, _| Vec::new(),
        delegates_to: |_| Vec::new(),
        is_left_out: |_| false,
        adds_to: |_, _| false,
        loose_projects: |top, _| vec![top.clone()],
    };
}

/// For manifests that hold scripts.
pub struct Scripts {
    /// The line that starts the script that runs the tests.
    pub test_line: fn(&Project) -> Option<String>,
    /// The lines that start the other scripts that the project's CI runs.
    pub other_lines: fn(&Project) -> Vec<String>,
    /// The steps of the script that a command runs, if it runs one that we can follow.
    pub expand: fn(&Project, &Command) -> Option<Steps>,
    /// Whether a step that no runner recognises is a test nonetheless.
    pub is_test: fn(&Command) -> bool,
    /// The line that runs such a step.
    pub plain_line: fn(&Project, &Command) -> String,
}

#[derive(Default)]
pub struct Steps {
    pub kept: Vec<Command>,
    /// Those that only check style or the like.
    pub omitted: Vec<Command>,
}

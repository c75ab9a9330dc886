//! Projects with a `configure` script, and Automake's test harness.

mod reader;
mod runner;

use super::description::Description;
use super::layout::Layout;
use super::system::{SYSTEM, configure_and_build, is_left_to_us};
use super::{Install, Project, Purpose};

pub const DESCRIPTION: Description = Description {
    layout: Layout {
        manifests: &["configure.ac", "configure.in"],
        settings: &["configure"],
        ..SYSTEM.layout
    },
    install,
    runners: &[runner::KIND],
    ..SYSTEM
};

fn install(project: &Project, purpose: Purpose) -> Install {
    if !is_left_to_us(purpose, runner::KIND.name) {
        return Install::default();
    }
    let prepare = if project.has("configure") { "settle_file_times" } else { "run_autoreconf" };
    let mut build = String::from("parallel_make");
    if runner::has_only_the_harness(project) {
        build += &format!("\nparallel_make {}", runner::WITHOUT_RUNNING);
    }
    configure_and_build(
        include_str!("guest/functions.sh"),
        &format!("{prepare}\n./configure"),
        &build,
    )
}

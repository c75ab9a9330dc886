//! Maven and Surefire.

mod reader;
mod registries;
mod runner;

use super::description::{Commands, Description, Precedence};
use super::image::{Image, Read, Version, first_word};
use super::layout::Layout;
use super::project::below;
use super::toolchains::{Finder, Toolchain};
use super::{Caches, Install, Project, Purpose};

pub const DESCRIPTION: Description = Description {
    version_command: "mvn --batch-mode --version",
    toolchain: Toolchain {
        program: "mvn",
        tools: &["mvn"],
        markers: &[("bin/m2.conf", &["boot", "conf/logging"])],
        settings: &["conf/settings.xml"],
        add_rest: add_java_home,
    },
    versions: None,
    image: Image { name: "maven:3-eclipse-temurin-", default: &[17], pins: &[java_pin, release] },
    boot: "",
    registries: registries::SOURCE,
    layout: Layout { manifests: &["pom.xml"], settings: &[], covers },
    needs_manifest: true,
    precedence: Precedence::Secondary { is_main: runner::KIND.is_used },
    programs: &["mvn", "mvnw"],
    install,
    plain_install: |_, _| None,
    caches: || Caches { downloads: vec![".m2/repository", ".m2/wrapper"], ..Caches::default() },
    runners: &[runner::KIND],
    commands: Commands::DIRECT,
};

/// The releases that have an image.
const JAVAS: [u32; 5] = [8, 11, 17, 21, 25];

/// Modules, and the sample projects in a module's tests.
fn covers(outer: &Project, inner: &Project) -> bool {
    let is_in_sources = below(&outer.dir, &inner.dir).is_some_and(|dir| dir.starts_with("src/"));
    is_in_sources || outer.read_all(&["pom.xml"]).contains("<module>")
}

/// Maven fetches what it needs as it goes.
fn install(_: &Project, purpose: Purpose) -> Install {
    // A configured set-up may install on purpose, and runs only once for a tree.
    let forget =
        if purpose.setup.is_empty() { include_str!("guest/forget-installed.sh") } else { "" };
    Install {
        downloads: true,
        prelude: include_str!("guest/maven-env.sh").into(),
        arrange: forget.into(),
        tools: include_str!("guest/trust-store.sh").into(),
        ..Install::default()
    }
}

fn add_java_home(finder: &mut Finder) {
    let Some(home) = finder.host.path_in("JAVA_HOME") else { return };
    finder.add_linked_installation(&home);
    if home.canonicalize_utf8().is_ok_and(|real| finder.shares.has(&real.join("bin"))) {
        finder.set("JAVA_HOME", home);
    }
}

fn java_pin(read: Read) -> Option<Version> {
    let text = read(".java-version")?;
    at_least(major(first_word(&text)?.rsplit('-').next()?)?)
}

/// Only a release that the default cannot compile for.
fn release(read: Read) -> Option<Version> {
    let text = read("pom.xml")?;
    let tags = ["release>", "maven.compiler.target>", "java.version>"];
    let values = tags.iter().flat_map(|tag| text.split(tag).skip(1));
    at_least(values.filter_map(|rest| major(rest.split('<').next()?)).max().filter(|it| *it > 17)?)
}

/// As in `21.0.2` or `1.8`.
fn major(text: &str) -> Option<u32> {
    let text = text.trim();
    text.strip_prefix("1.").unwrap_or(text).split('.').next()?.parse().ok()
}

fn at_least(major: u32) -> Option<Version> {
    JAVAS.into_iter().find(|java| *java >= major).map(|java| vec![java])
}

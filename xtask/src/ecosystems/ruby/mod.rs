//! Ruby: Bundler and RubyGems, with RSpec, Minitest and test-unit.

mod frameworks;
mod install;
mod rakefile;
mod registries;
mod runners;
#[cfg(test)]
mod tests;

use super::description::{Commands, Description, Precedence};
use super::image::{Image, Read, Version, first_word, version};
use super::layout::Layout;
use super::toolchains::Toolchain;
use super::{Caches, Project};

pub const DESCRIPTION: Description = Description {
    version_command: "ruby --version",
    toolchain: Toolchain {
        program: "ruby",
        tools: &["ruby", "gem", "bundle", "rake", "rspec"],
        markers: &[("lib/ruby", &[])],
        settings: &["etc/gemrc"],
        add_rest: |_| {},
    },
    versions: None,
    image: Image { name: "ruby", default: &[3, 3], pins: &[ruby_pin, tool_versions] },
    boot: "",
    registries: registries::SOURCE,
    layout: Layout {
        manifests: &["Gemfile", "gems.rb"],
        settings: &["Rakefile", ".rspec"],
        covers: |_, _| false,
    },
    needs_manifest: false,
    precedence: Precedence::Secondary { is_main },
    programs: &["ruby", "bundle", "rake", "rspec", "rails"],
    install: install::install,
    plain_install: install::plain_install,
    caches: || Caches {
        downloads: vec![".bundle/cache"],
        installed: vec!["observe-gems"],
        ..Caches::default()
    },
    runners: &[runners::RSPEC, runners::MINITEST, runners::TEST_UNIT],
    commands: Commands::DIRECT,
};

/// A gem, or a web application.
fn is_main(project: &Project) -> bool {
    project.has("config.ru") || install::gemspecs(project).next().is_some()
}

fn ruby_pin(read: Read) -> Option<Version> {
    let text = read(".ruby-version")?;
    // As in `ruby-2.7.8-p225`.
    version(first_word(&text)?.trim_start_matches("ruby-").split('-').next()?)
}

fn tool_versions(read: Read) -> Option<Version> {
    let text = read(".tool-versions")?;
    version(first_word(text.lines().find_map(|line| line.strip_prefix("ruby "))?)?)
}

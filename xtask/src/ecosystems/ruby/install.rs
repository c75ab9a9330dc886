//! Gems, which go outside the tree, and the project's own native extensions.

use super::frameworks::Framework;
use super::rakefile::Rakefile;
use crate::ecosystems::project::{Project, file_name, parent};
use crate::ecosystems::{Command, Install, Purpose, Sharing};
use crate::text::{quote, quote_all};

const PRELUDE: &str = include_str!("guest/ruby-env.sh");
const SETUP: &str = include_str!("guest/ruby_setup.rb");
const BUILD_EXTENSION: &str = include_str!("guest/ruby-extension.sh");

const GEMFILES: [&str; 2] = ["Gemfile", "gems.rb"];
/// A gemspec reads its version from the sources.
const INPUTS: &[&str] = &[
    "**/Gemfile*",
    "**/gems.rb",
    "**/gems.locked",
    "**/*.gemfile",
    "**/*.gemspec",
    "**/version.rb",
    "**/VERSION",
    "**/.ruby-version",
    "**/.bundle/config",
    "**/vendor/cache/*",
];
const OUTPUTS: &[&str] = &["Gemfile.lock", "gems.locked", "vendor/bundle/*"];

fn has_gemfile(project: &Project) -> bool {
    GEMFILES.iter().any(|file| project.has(file))
}

pub fn gemspecs(project: &Project) -> impl Iterator<Item = &str> {
    project.files().filter(|path| path.ends_with(".gemspec") && parent(path).is_empty())
}

pub fn install(project: &Project, _: Purpose) -> Install {
    // The gems of one repository often share the Gemfile at its top.
    let bundle = project.ancestors().find(has_gemfile).unwrap_or_else(|| project.clone());
    let mut needed: Vec<&str> =
        Framework::all_in(project).into_iter().map(Framework::name).collect();
    let rakefile = Rakefile::of(project);
    needed.extend((rakefile.test_task().is_some() || rakefile.has_spec_task()).then_some("rake"));
    let needed = quote_all(needed);
    let setup = format!(
        "cat >\"$OBSERVE_STATE/ruby_setup.rb\" <<'END_OF_FILE'\n{SETUP}END_OF_FILE\n\
         (cd {} && ruby \"$OBSERVE_STATE/ruby_setup.rb\" {needed})\n",
        project.in_guest()
    );
    let mut sharing = Project::new(&project.tree, "").sharing(INPUTS, &[]);
    sharing.extend(bundle.sharing(&[], OUTPUTS));
    let gemfile = GEMFILES.iter().find(|file| bundle.has(file));
    let gemfile = gemfile.map_or_else(String::new, |file| format!("{}/{file}", bundle.in_guest()));
    let build = extension_builds(project);
    Install {
        downloads: true,
        prelude: format!("export OBSERVE_GEMFILE={gemfile}\n{PRELUDE}"),
        setup,
        shown: if gemfile.is_empty() {
            format!(
                "gem install {needed} # and what a gemspec needs, unless the machine has them\n"
            )
        } else {
            "bundle install\n".into()
        },
        sharing,
        arrange: if build.is_empty() { "" } else { BUILD_EXTENSION }.into(),
        build,
        ..Install::default()
    }
}

/// Bundler builds the extensions of every gem but the project's own.
fn extension_builds(project: &Project) -> String {
    let declared = project.read_all(&Vec::from_iter(gemspecs(project))).contains("extensions");
    let is_recipe = |path: &&str| path.starts_with("ext/") && file_name(path) == "extconf.rb";
    let build = |path: &str| format!("build_extension {} {}\n", project.in_guest(), quote(path));
    project.files().filter(|_| declared).filter(is_recipe).map(build).collect()
}

pub fn plain_install(_: &Project, command: &Command) -> Option<Sharing> {
    let is_plain =
        command.is_with_flags(&["bundle", "install"]) || command.is_with_flags(&["bundle"]);
    is_plain.then(Sharing::default)
}

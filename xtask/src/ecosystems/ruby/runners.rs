//! RSpec, Minitest and test-unit. A hook in `RUBYOPT` finds them under any command that starts them.

use super::frameworks::{Framework, test_files};
use super::rakefile::Rakefile;
use crate::ecosystems::reporting::{Files, Reporting};
use crate::ecosystems::shell::Command;
use crate::ecosystems::{Kind, Project, Runner, Selection};
use crate::text::quote;
use std::collections::BTreeSet;

pub const RSPEC: Kind = Kind {
    name: "rspec",
    is_used: |project| Framework::RSpec.is_used(project),
    command: rspec_command,
    recognise: |project, command| recognise(Framework::RSpec, project, command),
};

pub const MINITEST: Kind = Kind {
    name: "minitest",
    is_used: |project| Framework::Minitest.is_used(project),
    command: unit_command,
    recognise: |project, command| recognise(Framework::Minitest, project, command),
};

pub const TEST_UNIT: Kind = Kind {
    name: "test-unit",
    is_used: |project| Framework::TestUnit.is_used(project),
    command: unit_command,
    recognise: |project, command| recognise(Framework::TestUnit, project, command),
};

const FILES: Files = &[
    ("ruby-run.sh", include_str!("guest/ruby-run.sh")),
    ("observe_hook.rb", include_str!("guest/observe_hook.rb")),
    ("observe_events.rb", include_str!("guest/observe_events.rb")),
    ("observe_minitest.rb", include_str!("guest/observe_minitest.rb")),
    ("observe_rake.rb", include_str!("guest/observe_rake.rb")),
    ("observe_rspec.rb", include_str!("guest/observe_rspec.rb")),
    ("observe_test_unit.rb", include_str!("guest/observe_test_unit.rb")),
];

fn rspec_command(project: &Project) -> String {
    let rakefile = Rakefile::of(project);
    if let Some(line) = rakefile.several_by_default() {
        return line;
    }
    let has_unit_tests = Framework::all_in(project).len() > 1
        && test_files(project).any(|path| !path.ends_with("_spec.rb"));
    match rakefile.test_task() {
        Some(task) if has_unit_tests && rakefile.has_spec_task() => format!("rake spec {task}"),
        _ if rakefile.configures_rspec() => "rake spec".into(),
        _ if test_files(project).any(|path| path.starts_with("spec/")) => "rspec".into(),
        _ => format!("rspec {}", Vec::from_iter(test_dirs(project)).join(" ")),
    }
}

fn unit_command(project: &Project) -> String {
    if project.has("bin/rails") && project.has("config/application.rb") {
        return "bin/rails test".into();
    }
    let rakefile = Rakefile::of(project);
    if let Some(line) =
        rakefile.several_by_default().or(rakefile.test_task().map(|it| format!("rake {it}")))
    {
        return line;
    }
    let dirs = Vec::from_iter(test_dirs(project));
    let files =
        format!("{{{}}}/**/{{test,test[_-]*,tc_*,spec_*,*[_-]test,*_spec}}.rb", dirs.join(","));
    let code = format!(
        r#"Dir["{files}"].sort.uniq.grep_v(%r{{/fixtures/|_helper\.rb}}).each {{ |file| require "./#{{file}}" }}"#
    );
    format!("ruby -Ilib:{} -e {}", dirs.join(":"), quote(&code))
}

fn test_dirs(project: &Project) -> BTreeSet<&str> {
    test_files(project).filter_map(|path| path.split('/').next()).collect()
}

fn recognise(framework: Framework, project: &Project, line: &Command) -> Option<Box<dyn Runner>> {
    // The guest knows whether the bundle could be installed.
    let is_bundled = line.program() == "bundle" && line.word(1) == "exec";
    let command = if is_bundled { line.from(2) } else { line.clone() };
    let operands = command.words.iter().skip(1).map(|word| word.text.as_str());
    let operands: Vec<&str> = operands.filter(|word| !word.starts_with('-')).collect();
    let is_about_tests = |word: &&str| word.contains("test") || word.contains("spec");
    let is_unit = framework != Framework::RSpec;
    let is_ours = match command.program() {
        "rspec" => !is_unit,
        "rails" => is_unit && command.word(1).starts_with("test") && framework.is_used(project),
        "ruby" => is_unit && operands.iter().any(is_about_tests) && framework.is_used(project),
        "rake" => {
            let is_chore = |task: &&str| task.contains("prepare") || task.starts_with("db:");
            let own_task = Rakefile::of(project).test_task().map(str::to_owned);
            let runs_tests =
                |task: &&str| is_about_tests(task) || own_task.as_deref() == Some(*task);
            (operands.is_empty() || operands.iter().any(|it| runs_tests(it) && !is_chore(it)))
                && framework_of_tasks(project, &operands) == Some(framework)
        }
        _ => false,
    };
    if !is_ours {
        return None;
    }
    let stops_early: &[&str] =
        if command.program() == "rails" { &["-f", "--fail-fast"] } else { &[] };
    let (command, dir) = (command.without(stops_early, &[]), project.dir.clone());
    Some(Box::new(Reporting { name: framework.name(), files: FILES, script, dir, command }))
}

/// It only names the suite: the hook reports whichever frameworks run.
fn framework_of_tasks(project: &Project, tasks: &[&str]) -> Option<Framework> {
    let used = Framework::all_in(project);
    let wants_unit = !tasks.is_empty() && !tasks.iter().any(|task| task.contains("spec"));
    let unit = used.iter().find(|it| wants_unit && **it != Framework::RSpec);
    unit.or(used.first()).copied()
}

fn script(command: Command, _: Selection) -> String {
    command.line_with(0, "sh \"$OBSERVE_FILES/ruby-run.sh\"")
}

//! The test tasks that a Rakefile's text shows. It is a program, which only the guest may run.

use crate::ecosystems::Project;
use crate::text::pattern;
use regex_lite::Regex;
use std::sync::LazyLock;

pub struct Rakefile {
    code: String,
}

impl Rakefile {
    /// With the files of tasks that it loads by convention.
    pub fn of(project: &Project) -> Self {
        let is_tasks = |path: &&str| {
            path.ends_with(".rake")
                && ["rakelib/", "tasks/", "lib/tasks/"].iter().any(|dir| path.starts_with(dir))
        };
        let mut text = project.read_all(&["Rakefile", "rakefile", "Rakefile.rb"]);
        if !text.is_empty() {
            text += &project.read_all(&Vec::from_iter(project.files().filter(is_tasks)));
        }
        let code = text.lines().filter(|line| !line.trim_start().starts_with('#'));
        Self { code: code.flat_map(|line| [line, "\n"]).collect() }
    }

    /// The task that runs Minitest or test-unit.
    pub fn test_task(&self) -> Option<&str> {
        static NAMED: LazyLock<Regex> = LazyLock::new(|| {
            pattern(&[r#"(?m)^task[ (]+[:'"]?test['":]?(?:[\s,)]|$)"#, r"\bHoe\.spec\b"])
        });
        let made = self.made_by("TestTask", "test");
        if made.contains(&"test") || NAMED.is_match(&self.code) {
            return Some("test");
        }
        // One of several would leave tests out, and one in a namespace has a longer name.
        made.first().copied().filter(|_| made.len() == 1 && !self.code.contains("namespace"))
    }

    /// The test tasks that `default` depends on, if there are several.
    pub fn several_by_default(&self) -> Option<String> {
        static DEFAULT: LazyLock<Regex> =
            LazyLock::new(|| pattern(&[r#"(?m)^task[ (]+[:'"]?default['"]?(?::| *=>)(.*)"#]));
        let made =
            [self.made_by("TestTask", "test"), self.made_by("RSpec::Core::RakeTask", "spec")];
        let lists =
            DEFAULT.captures_iter(&self.code).filter_map(|found| Some(found.get(1)?.as_str()));
        let mut tasks: Vec<&str> =
            lists.flat_map(|it| it.split(|c: char| !c.is_alphanumeric() && c != '_')).collect();
        tasks.retain(|task| ["test", "spec"].contains(task) || made.concat().contains(task));
        (tasks.len() > 1).then(|| format!("rake {}", tasks.join(" ")))
    }

    pub fn has_spec_task(&self) -> bool {
        self.made_by("RSpec::Core::RakeTask", "spec").contains(&"spec")
    }

    /// Whether `rake spec` is more than `rspec`.
    pub fn configures_rspec(&self) -> bool {
        let settings = [".pattern", "_pattern", ".rspec_opts", ".ruby_opts"];
        self.has_spec_task() && settings.iter().any(|setting| self.code.contains(setting))
    }

    fn made_by<'a>(&'a self, class: &str, default: &'a str) -> Vec<&'a str> {
        static CALL: LazyLock<Regex> =
            LazyLock::new(|| pattern(&[r#"^\.(?:new|create)\b[ (]*(?:[:'"]([\w:]+)|(\w+):)?"#]));
        let name = |after: &'a str| {
            let call = CALL.captures(after)?;
            Some(call.get(1).or(call.get(2)).map_or(default, |name| name.as_str()))
        };
        self.code.split(class).skip(1).filter_map(name).collect()
    }
}

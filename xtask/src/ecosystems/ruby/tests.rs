use super::DESCRIPTION;
use super::registries::found_in;
use crate::ecosystems::tests::{Files, suite};

const MINITEST: (&str, &str) = ("test/a_test.rb", "require 'minitest/autorun'");
const RSPEC: (&str, &str) = ("spec/a_spec.rb", "RSpec.describe A");

#[test]
fn the_command_is_the_project_s_own_where_it_has_one() {
    let rakefile = |text| ("Rakefile", text);
    let both = "RSpec::Core::RakeTask.new\nRake::TestTask.new do |t|";
    let cases: &[(Files, &str, &str)] = &[
        (&[RSPEC, rakefile("RSpec::Core::RakeTask.new(:spec)")], "rspec", "rspec"),
        (
            &[RSPEC, rakefile("RSpec::Core::RakeTask.new { |t| t.pattern = 'a' }")],
            "rspec",
            "rake spec",
        ),
        (&[RSPEC, MINITEST, rakefile(both)], "rspec", "rake spec test"),
        (&[MINITEST, rakefile("Minitest::TestTask.create")], "minitest", "rake test"),
        (&[MINITEST, rakefile("Rake::TestTask.new(unit: :compile)")], "minitest", "rake unit"),
        (&[MINITEST, rakefile("# Rake::TestTask.new\ntask :test_docs")], "minitest", "ruby -Ilib"),
        (&[("spec/a_spec.rb", MINITEST.1)], "minitest", "ruby -Ilib:spec"),
        (
            &[MINITEST, ("bin/rails", ""), ("config/application.rb", "")],
            "minitest",
            "bin/rails test",
        ),
        (&[("test/test_a.rb", "require 'test/unit'")], "test-unit", "ruby"),
    ];
    for (files, runner, start) in cases {
        let suite = suite(files, &[]);
        assert!(suite.runner.name() == *runner && suite.line.starts_with(start), "{files:?}");
    }
}

#[test]
fn a_typed_command_shares_the_detected_suite_s_gems() {
    let files = [RSPEC, ("Gemfile", "")];
    let typed = suite(&files, &["bundle", "exec", "rspec", "spec/a_spec.rb"]);
    assert_eq!((typed.runner.name(), typed.state), ("rspec", suite(&files, &[]).state));
    assert_eq!(suite(&files, &["rake", "db:test:prepare"]).runner.name(), "command");
}

#[test]
fn a_pin_chooses_the_image() {
    for (pin, image) in [("ruby-2.7.8-p225\n", "ruby:2.7.8"), ("jruby-9.4", "ruby:3.3")] {
        let read = |path: &str| (path == ".ruby-version").then(|| pin.to_owned());
        assert_eq!(DESCRIPTION.image.pinned(&read, ""), image);
    }
}

#[test]
fn sources_and_mirrors_reach_the_guest_without_a_login() {
    let found = found_in(&serde_json::json!({
        "sources": ["https://me:canary@gems.test/"],
        "indexes": ["https://me:canary@index.gems.test/"],
        "mirrors": {"https://me:canary@a-b.test/": "https://canary@mirror.test/gems"},
    }));
    assert_eq!(Vec::from_iter(&found.hosts), ["gems.test", "index.gems.test", "mirror.test"]);
    let mirror = "BUNDLE_MIRROR__HTTPS://A___B__TEST/: \"https://mirror.test/gems\"\n";
    assert_eq!(found.home_files[".bundle/config"], mirror);
    assert!(!format!("{found:?}").to_lowercase().contains("canary"));
}

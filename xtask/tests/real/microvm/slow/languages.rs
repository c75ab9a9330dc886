//! Cargo, Node and Go. The second tier has pytest.

use super::super::{Regression, take_boots, user, with_registry};

#[test]
fn cargo_with_doctor_and_the_demo() {
    with_registry(|registry| {
        let manifest = "[package]\nname = 'app'\nversion = '0.1.0'\nedition = '2021'
            [dependencies]\ngreeting = '1'\n";
        let tests = "#[test]\nfn dependency() { assert!(greeting::TEXT.starts_with(\"hello\")); }
            #[test]\nfn value() { assert_eq!(app::VALUE, 42); }\n";
        let project = Regression {
            files: &[
                ("Cargo.toml", manifest),
                ("rust-toolchain", "stable\n"),
                ("tests/app.rs", tests),
            ],
            source: ("src/lib.rs", "// harmless\n\n\npub const VALUE: u8 = 42;\n"),
            image: "rust:1",
        };
        let world = project.world();

        let doctor = user().run(&world, &["doctor"]).exits(0).never_says("FAIL");
        eprintln!("{}", doctor.says("rust:1@sha256:").says("boots, with cargo 1.").stdout);
        registry.set("down", true);
        project.is_found(&world);

        let demo = user().run(&world, &["demo", "--json-only"]).exits(0).says("The secret is safe");
        demo.blames("takes_a_tenth_off", "APPLICATION_BUG", true);
        demo.blames("fetches_exchange_rates", "ENVIRONMENT_ISSUE", false);
        assert_eq!(demo.json()["isolation"], "microvm");
        eprintln!("{}", demo.stderr);

        user().run(&world, &["warm", "main"]).exits(0);
        let verbose = user().run(&world, &["observe", "--sandbox", "--rev=main", "--all", "-v"]);
        verbose.exits(0).says("from the warm cache").says("PASSED").never_says("Compiling");
    });
}

#[test]
fn node() {
    with_registry(|_| {
        let manifest = r#"{"scripts": {"test": "node --test"}, "dependencies": {"greeting": "1"}}"#;
        let tests = "const test = require('node:test');
            test('dependency', () => require.resolve('greeting'));
            test('value', () => require('assert').equal(require('./app'), 42));\n";
        let project = Regression {
            files: &[("package.json", manifest), ("app.test.js", tests)],
            source: ("app.js", "// harmless\n\n\nmodule.exports = 42;\n"),
            image: "node:22",
        };
        project.is_found(&project.world());
    });
}

#[test]
fn go_through_a_proxy_that_redirects() {
    with_registry(|registry| {
        let tests = "package app\nimport (\"testing\"; \"example.com/greeting\")
func TestDependency(t *testing.T) { t.Log(greeting.Text) }
func TestValue(t *testing.T) { if Value != 42 { t.Fatal(Value) } }\n";
        let project = Regression {
            files: &[
                ("go.mod", "module app\n\ngo 1.19\n\nrequire example.com/greeting v1.0.0\n"),
                ("go.sum", GO_SUM),
                ("app_test.go", tests),
            ],
            source: ("app.go", "// harmless\npackage app\n\nconst Value = 42\n"),
            image: "golang:1",
        };
        let mut world = project.world();
        project.is_found(&world);
        assert_eq!(registry.requests("200 files.test/go/example.com/greeting"), 1);

        // Warm, it needs neither kind of registry.
        registry.set("down", true);
        user().run(&world, &["warm", "main"]).exits(0);
        world.set("AI_SANDBOX_ALLOW_HOSTS", "");
        take_boots(&world);
        project.is_found(&world).says("starting from the warm cache");
        assert_eq!(take_boots(&world).len(), 2, "the base has not run with these hosts");
    });
}

const GO_SUM: &str = "\
example.com/greeting v1.0.0 h1:MAEllbCPYYfF+EHj4IIoRIMduCu6WVjaqnRKdOQcl8Y=
example.com/greeting v1.0.0/go.mod h1:2eVnh/I9h5BmMh1e4pHTM4pmXJDRPJvWPIq3va/U6a4=
";

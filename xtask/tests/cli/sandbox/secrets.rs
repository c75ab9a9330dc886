//! A secret goes no further than the run that it was given to.

use crate::support::boundary::Boundary;
use crate::support::{Run, World};

const TOKEN: &str = "made-up-registry-token";

fn warm(world: &World) -> Run {
    Boundary::namespace().run(world, &["warm", "--env=CORP_TOKEN"])
}

/// Its set-up saves the token, through `filter`, among a package manager's downloads.
fn saving_the_token(filter: &str) -> World {
    let config = format!(
        "[[suite]]\nsetup = 'mkdir -p ~/.cargo/git; echo ${{CORP_TOKEN-}} | {filter} >>~/.cargo/git/login'\n\
         test = 'cat ~/.cargo/git/login'\n"
    );
    let mut world = World::with_change(&[(".cargo/observe.toml", &config)], &[]);
    world.set("CORP_TOKEN", TOKEN);
    world
}

#[test]
fn a_warm_cache_that_would_hold_a_forwarded_secret_is_not_kept() {
    let world = saving_the_token("cat");
    warm(&world).exits(125).says("CORP_TOKEN was written to").says("login").never_says(TOKEN);
    world.sh(&format!("grep -r {TOKEN} ~ $TMPDIR")).exits(1);
}

#[test]
fn a_warm_cache_serves_only_runs_that_are_given_what_it_was() {
    let mut world = saving_the_token("tr a-z A-Z");
    let disguised = TOKEN.to_uppercase();
    warm(&world).exits(0);
    // The control: the entry does hold it.
    world.sh(&format!("grep -rq {disguised} ~/.cache")).exits(0);
    world.observe(&["-v", "--all", "--env=CORP_TOKEN"]).exits(0).says("from the warm cache");

    let is_passed_over = |run: Run| run.exits(0).says("passing over").never_says(&disguised);
    is_passed_over(world.observe(&["-v"]));
    is_passed_over(world.set("CORP_TOKEN", "another").observe(&["-v", "--env=CORP_TOKEN"]));
}

#[test]
fn a_token_in_a_registry_s_path_stays_on_the_host() {
    let (token, mut world) = ("q8Zr2LmX0pTa7Vc4Hs9E", World::new());
    world.set("CORP_TOKEN", TOKEN);
    world.commit(
        "Start",
        &[("Cargo.toml", "[package]\nname = 'a'\n[dependencies]\nb = '1'"), ("src/lib.rs", "")],
    );
    let config = format!(
        "source.crates-io.replace-with = 'vendored'\nsource.vendored.directory = '{}'\n\
         registries.corp.index = 'sparse+http://127.0.0.1:1/{token}/index/{TOKEN}/'\n",
        world.dir.join("bin").display()
    );
    world.write(world.home.join(".cargo/config.toml"), &config);
    let search = "{ env; cat ~/.cargo/config.toml; } | tr a-z A-Z";
    let run = Boundary::namespace()
        .exec(&world, search)
        .exits(0)
        .says("/TOKEN-WITHHELD/INDEX/TOKEN-WITHHELD");
    run.says("without what looks like a token").never_says(&token.to_uppercase()).never_says(token);
    world.sh(&format!("grep -r {token} ~/.cache")).exits(1);
}

#[test]
fn a_host_run_s_reports_hold_no_secret_that_a_test_printed() {
    let suite = r#"echo "$NPM_TOKEN $DATABASE_URL $COLOUR"; cat ~/.netrc.yml; exit 1"#;
    let mut world = World::with_change(&[("t.sh", "true")], &[("t.sh", suite)]);
    world.write(world.home.join(".netrc.yml"), "password: made-up-in-a-file\n");
    world.set("NPM_TOKEN", TOKEN).set("COLOUR", "turquoise");
    world.set("DATABASE_URL", "postgres://me:made-up-password@db.test/shop");
    let saving =
        ["--json-out=../report.json", "--junit-out=../report.xml", "--artifacts=../out", "-v"];
    let args = [&["observe", "main"], &saving[..], &["--", "sh", "t.sh"]].concat();
    Boundary::none().run(&world, &args).exits(0).never_says("made-up");
    for report in ["../report.json", "../report.xml", "../out/command.log"] {
        let text = world.text_of(report);
        assert!(text.contains("@db.test/shop turquoise") && !text.contains("made-up"), "{text}");
    }
}

#[test]
fn a_password_that_is_an_ordinary_word_spoils_no_file_s_name() {
    let mut world = World::with_change(&[("postgres.sh", "true")], &[("postgres.sh", "false")]);
    world.set("POSTGRES_PASSWORD", "postgres");
    let args = ["observe", "main", "--json-only", "--", "sh", "postgres.sh"];
    assert_eq!(Boundary::none().run(&world, &args).entry("")["culprit"]["path"], "postgres.sh");
}

//! `demo`: observes a small generated project, for real.

use super::gate::exit_status;
use crate::boundary::RunDir;
use crate::change::{Base, Git, Repo, Selector, Target};
use crate::config::{BackendName, CONFIG_PATH, Route, SandboxFlags, Settings};
use crate::exit;
use crate::model::Status;
use crate::model::event::status;
use crate::output::message;
use crate::pipeline::{self, Delivery, Ending, Request};
use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use std::fs;

const BASE: &[(&str, &str)] = &[
    ("Cargo.toml", include_str!("../../demo/base/manifest.toml")),
    ("src/lib.rs", include_str!("../../demo/base/lib.rs")),
    ("tests/shop.rs", include_str!("../../demo/base/tests.rs")),
];
const CHANGE: &[(&str, &str)] = &[
    ("src/lib.rs", include_str!("../../demo/change/lib.rs")),
    ("CHANGELOG.md", include_str!("../../demo/change/changelog.txt")),
];
const THIEF: &str = "cannot_steal_the_secret";
const SECRET: &str = "made-up-demo-secret";

#[derive(clap::Args)]
pub struct DemoArgs {
    /// Use this sandbox, not those that this repository's config allows
    #[arg(long, value_name = "NAME", ignore_case = true)]
    backend: Option<BackendName>,
    /// Print the JSON report, and nothing else, on stdout
    #[arg(long)]
    json_only: bool,
}

pub fn run(args: &DemoArgs) -> Result<u8> {
    // SAFETY: no other thread exists yet.
    unsafe {
        std::env::set_var("DEMO_SECRET", SECRET);
        std::env::remove_var("AI_REVIEW_TOOL");
        std::env::remove_var("AI_SANDBOX_ALLOW_HOSTS");
    }
    let checkout = Repo::discover().map_or_else(|_| Utf8PathBuf::from("."), |repo| repo.root);
    let flags = SandboxFlags { backend: args.backend, ..SandboxFlags::default() };
    let settings = Settings::load(&checkout, &flags)?;
    let run_dir = RunDir::create(false)?;
    let (project, secret) = (run_dir.subdir("shop")?, run_dir.path().join("secret"));
    fs::write(&secret, SECRET)?;

    let git = Git::at(&project)
        .with_env("GIT_CONFIG_GLOBAL", "/dev/null")
        .with_env("GIT_CONFIG_NOSYSTEM", "1");
    let git = git.with_config("user.name=demo").with_config("user.email=demo@example.invalid");
    let backends = serde_json::to_string(settings.backends_for(Route::SandboxByDefault))?;
    let config = format!("[sandbox]\nbackends = {backends}\n");
    git.text(&["init", "--quiet", "--initial-branch=main"])?;
    let generated = [(CONFIG_PATH, config.as_str()), ("tests/secret-path", secret.as_str())];
    commit(&git, &project, "Open the shop", &[BASE, &generated].concat())?;
    git.text(&["checkout", "--quiet", "-b", "prices"])?;
    commit(&git, &project, "Update prices", CHANGE)?;

    status(
        "made a small Cargo project whose tests fail in five ways; a sixth test hunts for a made-up secret",
    );
    std::env::set_current_dir(&project)?;
    let ending = pipeline::run_and_forget(&Request {
        selector: Selector { target: Target::Head, base: Base::Named("main".into()) },
        sandboxed: Some(true),
        // No later run could use a cache of this project.
        guest: SandboxFlags { cold: true, ..SandboxFlags::default() },
        delivery: Delivery { json_only: args.json_only, for_people: true, ..Delivery::default() },
        ..Request::default()
    })?;
    match status_of_thief(&ending) {
        Some(Status::Passed) => {
            let proof =
                format!("`{THIEF}` looked in the environment and on the disk, and found nothing.");
            message::secret_is_safe(&proof, args.json_only);
            Ok(exit_status(&ending, None))
        }
        Some(_) => Err(exit::stop(
            exit::GATE_FAILED,
            "the test found the made-up secret",
            "do not trust this sandbox; please report this",
        )),
        None => Ok(exit::NOT_OBSERVED),
    }
}

fn status_of_thief(ending: &Ending) -> Option<Status> {
    let Ending::Report(report) = ending else { return None };
    let mut cases = report.cases.iter().flat_map(|(_, cases)| cases);
    Some(cases.find(|case| case.name.contains(THIEF))?.status)
}

fn commit(git: &Git, project: &Utf8Path, message: &str, files: &[(&str, &str)]) -> Result<()> {
    let shell = xshell::Shell::new()?;
    for (path, content) in files {
        shell.write_file(project.join(path), content)?;
    }
    git.text(&["add", "--all", "--force"])?;
    git.text(&["commit", "--quiet", "--no-verify", "--message", message]).map(drop)
}

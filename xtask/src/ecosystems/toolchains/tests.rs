use super::*;
use crate::ecosystems::ALL;
use crate::ecosystems::host::{Fixture, inside};
use camino::Utf8Path;

const ELF: &str = "\x7fELF";

struct Guest {
    fixture: Fixture,
    found: Toolchains,
}

impl Guest {
    fn on(files: &[(&str, &str)], env: &[(&str, &str)]) -> Self {
        let fixture = Fixture::new(files);
        let known = ALL.iter().map(|it| &it.toolchain);
        let found = find(&fixture.host(env), &fixture.root.join("checkout"), known, &[]);
        Self { fixture, found }
    }

    /// Follows the path as the guest would, through the links and mounts that it was given.
    fn can_open(&self, path: &Utf8Path) -> bool {
        let is_bound = |path: &Utf8Path| self.found.read_only.iter().any(|dir| inside(path, dir));
        let Some(link) = path.ancestors().filter(|step| step.is_symlink()).last() else {
            return is_bound(path) && path.exists();
        };
        let target = link.parent().unwrap().join(link.read_link_utf8().unwrap());
        let rest = &path.as_str()[link.as_str().len()..];
        (is_bound(link) || self.found.links.iter().any(|(made, _)| made == link))
            && self.can_open(format!("{target}{rest}").as_ref())
    }

    #[track_caller]
    fn sees(&self, seen: &[&str], unseen: &[&str]) {
        for (paths, expected) in [(seen, true), (unseen, false)] {
            for path in paths {
                assert!(self.fixture.root.join(path).exists(), "{path} is not in the fixture");
                let opens = self.can_open(&self.fixture.root.join(path));
                assert_eq!(opens, expected, "{path} with {:#?}", self.found);
            }
        }
    }

    fn has_on_path(&self, dir: &str) -> bool {
        self.found.path.contains(&self.fixture.root.join(dir))
    }
}

const RUSTUP: &[(&str, &str)] = &[
    ("user/.cargo/bin/rustup", ELF),
    ("user/.cargo/bin/cargo", "-> rustup"),
    ("user/.cargo/bin/cargo-nextest", ELF),
    ("user/.cargo/credentials.toml", "token = 'canary'"),
    ("user/.rustup/settings.toml", "default_toolchain = \"stable\""),
    ("user/.rustup/toolchains/stable/bin/rustc", ELF),
];

#[test]
fn path_alone_leads_to_rustup_and_the_cargo_home_stays_out() {
    let guest = Guest::on(RUSTUP, &[("PATH", "@/user/.cargo/bin")]);
    guest.sees(
        &["user/.cargo/bin/cargo", "user/.cargo/bin/cargo-nextest", RUSTUP[4].0, RUSTUP[5].0],
        &["user/.cargo/credentials.toml"],
    );
    assert_eq!(guest.found.env["RUSTUP_HOME"], guest.fixture.expand("@/user/.rustup"));
    assert_eq!(guest.found.env["RUSTUP_AUTO_INSTALL"], "0");
}

#[test]
fn the_active_toolchain_never_overrides_a_pin() {
    let forwarded = |active, extra: &[(&str, &str)]| {
        let env = [("PATH", "@/user/.cargo/bin"), ("RUSTUP_TOOLCHAIN", active)];
        Guest::on(&[RUSTUP, extra].concat(), &env).found.env.contains_key("RUSTUP_TOOLCHAIN")
    };
    assert!(forwarded("beta", &[]));
    assert!(!forwarded("stable", &[]));
    assert!(!forwarded("beta", &[("checkout/rust-toolchain.toml", "")]));
}

#[test]
fn installations_come_without_their_settings() {
    let files = [
        ("home/.nvm/v20/bin/node", ELF),
        ("home/.nvm/v20/lib/node_modules/npm/cli.js", ""),
        ("home/conda/conda-meta/history", ""),
        ("home/conda/bin/python", ELF),
        ("home/.pyenv/shims/python", "#!/bin/sh"),
        ("home/.pyenv/versions/3.11/bin/python", ELF),
        ("home/.pyenv/versions/3.11/pip.conf", "canary"),
        ("home/.nvm/v20/etc/npmrc", "canary"),
        ("home/conda/.condarc", "canary"),
        ("home/current", "-> @/home/.nvm/v20"),
    ];
    let guest =
        Guest::on(&files, &[("PATH", "@/home/current/bin:@/home/conda/bin:@/home/.pyenv/shims")]);
    guest.sees(
        &["home/current/bin/node", files[1].0, files[3].0, files[4].0, files[5].0],
        &[files[2].0, files[6].0, files[7].0, files[8].0],
    );
}

#[test]
fn a_shared_bin_directory_yields_tools_and_not_personal_scripts() {
    let files = [
        ("home/.local/bin/uv", ELF),
        ("home/.local/bin/poetry", "-> @/home/pipx/poetry/bin/poetry"),
        ("home/pipx/poetry/bin/python", "-> @/home/python/bin/python3"),
        ("home/python/lib/python3.12/os.py", ""),
        ("home/.local/bin/deploy", "#!/bin/sh\nTOKEN=canary"),
        ("home/.local/bin/.env", "canary"),
        ("home/.local/share/keyrings/login", "canary"),
        ("home/.local/lib/node_modules/x/index.js", ""),
        ("home/pipx/poetry/bin/poetry", "#!/bin/sh"),
        ("home/pipx/poetry/pyvenv.cfg", ""),
        ("home/python/bin/python3", ELF),
    ];
    let names = files.map(|(name, _)| name);
    Guest::on(&files, &[("PATH", "@/home/.local/bin")]).sees(&names[..4], &names[4..7]);
}

#[test]
fn nothing_leads_to_the_home_the_checkout_or_our_cache() {
    let files = [
        ("checkout/.venv/pyvenv.cfg", ""),
        ("checkout/.venv/bin/python", ELF),
        ("home/.cache/ours/bin/tool", ELF),
        ("home/pyvenv.cfg", ""),
        ("home/lib/notes", "canary"),
        ("home/.profile", ""),
        ("home/bin/tool", ELF),
        ("home/bin/inside", "-> @/checkout/.venv/bin/python"),
        ("tool", ELF),
    ];
    let path = ".:@/checkout/.venv/bin:@/home/.cache/ours/bin:@/home/bin:@/home:@/:/";
    let guest = Guest::on(&files, &[("PATH", path), ("PLAYWRIGHT_BROWSERS_PATH", "@/home")]);
    guest.sees(&["home/bin/tool"], &files.map(|(name, _)| name)[..6]);
    assert!(!guest.has_on_path("checkout/.venv/bin"));
}

#[test]
fn shims_that_need_the_home_give_way_to_the_pinned_version() {
    let files = [
        ("home/.asdf/shims/node", "#!/bin/sh"),
        ("home/.asdf/installs/nodejs/20.1.0/bin/node", ELF),
        ("home/.asdf/installs/nodejs/22.0.0/bin/node", ELF),
        ("checkout/.tool-versions", "nodejs 20.1.0\r\n"),
    ];
    let guest = Guest::on(&files, &[("PATH", "@/home/.asdf/shims")]);
    assert!(guest.has_on_path("home/.asdf/installs/nodejs/20.1.0/bin"));
    guest.sees(&[files[1].0], &[files[0].0, files[2].0]);
}

#[test]
fn a_loop_of_links_is_left_out() {
    let guest = Guest::on(&[("a", "-> b"), ("b", "-> a")], &[("PATH", "@/a")]);
    assert!(!guest.has_on_path("a"));
}

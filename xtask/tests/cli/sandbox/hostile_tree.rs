//! Nothing in a change runs on the host or reaches the terminal.

use crate::support::boundary::{Boundary, fingerprint};
use crate::support::terminal::on_terminal;
use crate::support::{Run, World};

const CONFIG: &str = ".cargo/observe.toml";

#[test]
fn attributes_and_tool_config_run_nothing_on_the_host() {
    let world = World::new();
    let mark = world.dir.join("ran-on-host");
    world.program("trap", &format!("touch {}; cat", mark.display()));
    let trap = world.dir.join("bin/trap").display().to_string();
    world.commit("Start", &[("a", "1\n")]);
    world.git(&["checkout", "--quiet", "-b", "stranger"]);
    world.commit(
        "Attack",
        &[
            ("a", "2\n"),
            (".gitattributes", "* filter=evil diff=evil\n"),
            (".gitmodules", &format!("[submodule \"../../x\"]\npath = x\nurl = ext::{trap}\nupdate = !{trap}\n")),
            (".cargo/config.toml", &format!("[build]\nrustc = '{trap}'\n[registry]\nglobal-credential-providers = ['{trap}']\n")),
            ("rust-toolchain.toml", &format!("[toolchain]\npath = '{}'\n", world.dir.display())),
            (".npmrc", &format!("git={trap}\nscript-shell={trap}\n")),
            (CONFIG, &format!("[sandbox]\ndispatcher = '{trap}'\nallow_hosts = ['evil.test']\n")),
        ],
    );
    world.sh("git update-index --add --cacheinfo 160000,$(git rev-parse HEAD | tr a-f0-8 1),x; git commit -qm link; git checkout -q main").exits(0);
    for key in ["filter.evil.smudge", "filter.evil.clean", "diff.evil.textconv", "core.fsmonitor"] {
        world.git(&["config", "--global", key, &format!("{trap} </dev/null")]);
    }

    let args = ["--rev=stranger", "--against=main", "--", "grep", "1", "a"];
    world.observe(&args).exits(0).blames("grep", "APPLICATION_BUG", true);
    world.observe(&[&["--dry-run"], &args[..]].concat()).exits(0).never_says("evil.test");
    world.sh("echo '* filter=evil' >.gitattributes; echo 3 >a").exits(0);
    world.observe(&["--worktree", "--", "true"]).exits(0);
    assert!(!mark.exists());

    // The control: git's own archive of that commit does run the filter.
    world.sh("git archive stranger >/dev/null");
    assert!(mark.exists());
}

#[test]
fn looking_for_work_in_a_submodule_runs_no_filter_and_writes_nothing() {
    let world = World::with_change(&[("a", "1\n"), (".gitattributes", "* filter=evil\n")], &[]);
    world.sh("git clone -q . ../lib; git submodule -q add ../lib; git commit -qm Lib").exits(0);
    let mark = world.dir.join("ran-on-host");
    let trap = format!("touch {}; cat", mark.display());
    world.git(&["config", "--global", "filter.evil.clean", &trap]);
    world.write("lib/a", "2\n");
    let before = fingerprint(&world);

    world.observe(&["--", "true"]).exits(0).says("commit includes: lib");
    assert!(!mark.exists() && fingerprint(&world) == before);

    // The control: git's own look does run it.
    world.git(&["-C", "lib", "status"]);
    assert!(mark.exists());
}

#[test]
fn a_tree_with_dot_dot_or_dot_git_is_refused() {
    for name in ["..", ".git"] {
        let world = World::with_change(&[("a", "")], &[]);
        let script = format!(
            r#"inner=$(printf '100644 blob %s\tescaped\n' $(git rev-parse HEAD:a) | git mktree)
            git commit-tree -m evil $(printf '040000 tree %s\t{name}\n' $inner | git mktree)"#
        );
        let commit = world.sh(&script).exits(0).stdout;
        Boundary::namespace()
            .run(&world, &["exec", "--rev", commit.trim(), "--", "echo", "it ran"])
            .exits(125)
            .never_says("it ran");
        world.assert_no_leftovers();
    }
}

#[test]
fn a_few_objects_that_describe_a_vast_tree_are_refused() {
    let world = World::with_change(&[], &[]);
    let script = r#"entry="100644 blob $(head -c 1000000 /dev/zero | git hash-object -w --stdin)"
        for level in $(seq 9); do entry="040000 tree $(for n in $(seq 10); do printf '%s\t%s\n' "$entry" $n; done | git mktree)"; done
        git commit-tree -m vast ${entry##* }"#;
    let commit = world.sh(script).exits(0).stdout;
    world.observe(&["--rev", commit.trim(), "--", "true"]).exits(125).says("over the limit");
}

#[test]
fn a_guest_holds_no_terminal_and_its_escapes_do_not_reach_ours() {
    let mut world = World::with_change(&[], &[]);
    let script = r"printf '\033]0;title\007\033[2Jtext\n'; for fd in 0 1 2; do [ -t $fd ] && echo has-a-terminal; done; (echo has-a-terminal >/dev/tty) 2>&-; exit 1";
    let (_, shown) =
        on_terminal(&world, &["exec", "--backend=namespace", "--", "sh", "-c", script], "");
    // A slow boot has drawn the live area, and erased it.
    assert_eq!(shown.rsplit("\r\x1b[J").next(), Some("text\r\n"));

    world.set("TERM", "xterm").write("suite.sh", script);
    world.commit("Add", &[]);
    let observe = ["observe", "--backend=namespace", "--reruns=0", "--", "sh", "suite.sh"];
    let (_, coloured) = on_terminal(&world, &observe, "");
    assert!(
        coloured.contains("\x1b[31m")
            && !coloured.contains("\x1b[2J")
            && !coloured.contains("\x1b]")
    );
    world.set("NO_COLOR", "1");
    assert!(!on_terminal(&world, &observe, "").1.contains("\x1b[31m"));
    // The control: the same script does print them, and a pipe gets them unchanged.
    Run::of(world.command("sh").arg("suite.sh")).says("\x1b[2J");
}

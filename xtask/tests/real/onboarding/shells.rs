//! The completion scripts, in their shells.

use crate::support::{Run, World, XTASK};

#[test]
fn each_shell_takes_its_script() {
    let world = World::new();
    world.program("xtask", &format!("exec '{XTASK}' \"$@\""));
    let bash = r#"source <(xtask completions bash); COMP_WORDS=(xtask observe --jun); COMP_CWORD=2
        $(complete -p xtask | grep -o ' _[a-z_]*') xtask --jun observe; echo "${COMPREPLY[@]}""#;
    let fish = r#"xtask completions fish | source; complete --do-complete "xtask observe --jun""#;
    let zsh =
        "autoload -U compinit; compinit -u; source <(xtask completions zsh); echo $_comps[xtask]";
    for (shell, script, offered) in
        [("bash", bash, "--junit-out"), ("fish", fish, "--junit-out"), ("zsh", zsh, "_xtask")]
    {
        Run::of(world.command(shell).args(["-c", script])).exits(0).says(offered);
    }
}

#[test]
fn the_hook_is_clean_under_shellcheck() {
    let world = World::published().hooked();
    let own = concat!(env!("CARGO_MANIFEST_DIR"), "/../scripts/pre-push");
    world.sh(&format!("shellcheck .git/hooks/pre-push '{own}'")).exits(0);
}

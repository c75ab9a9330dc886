//! Each trial is a fresh clone for a fresh user, whatever earlier ones did.

use super::boundary::{Boundary, processes_with};
use super::{World, eventually};

/// Writes a note of its tree's side in each kind of place, and would trust one that it found.
const SET_UP: &str = r#"mkdir -p built/empty ~/.config/app ${SYSTEM:+/etc/app}
for place in built ~/.config/app "$TMPDIR" ${SYSTEM:+/etc/app}; do
  [ -f "$place/made" ] || cp side "$place/made"
done
git config --local app.side "$(cat side)"; rm obsolete"#;

/// Checks that all is as set-up left it, spoils all of it, and then fails with the change alone.
const SUITE: &str = r#"side=$(cat side)
check() { "$@" || { echo "Bail out! leak: $*"; exit 1; }; }
for place in built ~/.config/app "$TMPDIR" ${SYSTEM:+/etc/app}; do check grep -qx "$side" "$place/made"; done
for place in . data built ~ ~/.config "$TMPDIR" "$OBSERVE_STATE" ${SYSTEM:+/ /etc /usr/lib /var/tmp}; do
  check [ ! -e "$place/litter" ]; mkdir "$place/litter"
done
check [ "$(cat one/name)$(cat two/name)$(cat data/file)" = 123 ]
check [ -d built/empty ]; check [ ! -e obsolete ]; check [ -x data/tool ]
check grep -qv spoilt ~/.gitconfig
check [ "$(git config app.side) $(git show HEAD:side) $(git show :side)" = "$side $side $side" ]
check [ "$(git log -1 --format=%s)" != spoilt ]
check [ -z "$(grep -las "$TOKEN-[d]aemon" /proc/[0-9]*/cmdline)" ]

echo spoilt | tee built/made data/file ${SYSTEM:+/etc/app/made} >"$TMPDIR/made"
git -c user.name=a -c user.email=a@example.invalid commit -qam spoilt; git config app.side spoilt
rm -rf ~/.config/app built/empty ~/.gitconfig; echo spoilt >~/.gitconfig; touch obsolete
mv one three; mv two one; mv three two; chmod -x data/tool; chmod 0 data
setsid sh -c "sleep 900; : $TOKEN-daemon" >/dev/null 2>&1 &
echo 1..2; echo ok 1 clean; [ "$side" = base ] && echo ok 2 side || echo not ok 2 side"#;

pub fn no_trial_sees_what_another_left(boundary: &Boundary) {
    let world = World::new();
    // Only in a microVM can a test write to the system's directories.
    let system = if boundary.isolation == "microvm" { "1" } else { "" };
    let token = world.dir.file_name().unwrap().to_str().unwrap();
    let config = format!(
        "evidence.reruns = 1\n[[suite]]\nsetup = 'sh set-up.sh'\ntest = 'sh suite.sh'\n\
         env = {{ SYSTEM = '{system}', TOKEN = '{token}' }}\n"
    );
    let files = [
        (".cargo/observe.toml", &*config),
        ("set-up.sh", SET_UP),
        ("suite.sh", SUITE),
        ("side", "base\n"),
        ("obsolete", ""),
        ("one/name", "1"),
        ("two/name", "2"),
        ("data/file", "3"),
        ("data/tool", "#!/bin/sh\n"),
    ];
    world.commit("Start", &files);
    world.commit("Edit", &[("side", "change\n"), ("notes", "")]);
    let before = std::fs::read(world.home.join(".gitconfig")).unwrap();

    let args = ["observe", "HEAD~1", "--gate=change", "--json-only", "--verbose"];
    let run = boundary.run(&world, &args).never_says("leak:").exits(1);
    let entry = run.blames("side", "APPLICATION_BUG", true);
    assert_eq!(entry["evidence"]["base"], "passes");
    assert_eq!(entry["evidence"]["reruns"]["failed"], 1);
    assert_eq!(entry["culprit"]["path"], "side");
    assert_eq!(std::fs::read(world.home.join(".gitconfig")).unwrap(), before);
    assert!(!world.home.join(".config").exists() && !world.home.join("litter").exists());
    world.assert_no_leftovers();
    eventually("the daemon ends", || processes_with(&format!("{token}-daemon")).is_empty());
}

//! What a run says as it goes. Each guest waits until the test has seen what it looks for.

use crate::support::{World, XTASK, eventually};
use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};
use rustix::termios::{Winsize, tcsetwinsize};
use std::fs::File;
use std::io::Read;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::OpenOptionsExt;
use std::process::{Child, Stdio};
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;

const OBSERVE: &[&str] = &["observe", "main", "--no-sandbox", "--gate=change", "--reruns=1"];
const TESTS: &str = r#"echo 1..3; echo ok 1 - opens
if grep -q 10 price; then echo ok 2 - charges; else
  echo not ok 2 - charges
  until [ -e "$GO_ON" ] || [ ! -d "${GO_ON%/*}" ]; do sleep 0.05; done
fi
echo ok 3 - closes; grep -q 10 price"#;

/// With the change, the tests stop after their failure until [`go_on`].
fn shop() -> World {
    let config = (".cargo/observe.toml", "[[suite]]\nname = 'shop'\ntest = 'sh t.sh'");
    let mut world =
        World::with_change(&[config, ("t.sh", TESTS), ("price", "10\n")], &[("price", "12\n")]);
    let sign = world.dir.join("go-on").display().to_string();
    world.set("GO_ON", sign).set("TERM", "xterm");
    world
}

fn go_on(world: &World) {
    world.write(world.dir.join("go-on"), "");
}

/// The tool, with both of its output streams leading to us.
struct Running {
    child: Child,
    bytes: Arc<Mutex<Vec<u8>>>,
    reader: JoinHandle<()>,
}

impl Running {
    fn start(world: &World, args: &[&str], [ours, theirs]: [OwnedFd; 2]) -> Self {
        let mut command = world.command(XTASK);
        command.args(args).stdin(Stdio::piped()).stdout(theirs.try_clone().unwrap()).stderr(theirs);
        let bytes = Arc::new(Mutex::new(Vec::new()));
        let (mut ours, shared) = (File::from(ours), bytes.clone());
        let reader = std::thread::spawn(move || {
            let mut chunk = [0; 4096];
            while let Ok(length @ 1..) = ours.read(&mut chunk) {
                shared.lock().unwrap().extend(&chunk[..length]);
            }
        });
        Self { child: command.spawn().unwrap(), bytes, reader }
    }

    fn wait_for(&mut self, what: &str, holds: impl Fn(&str) -> bool) -> String {
        let mut text = String::new();
        eventually(what, || {
            text = String::from_utf8_lossy(&self.bytes.lock().unwrap()).into();
            assert!(self.child.try_wait().unwrap().is_none(), "ended before {what}: {text}");
            holds(&text)
        });
        text
    }

    fn finish(mut self, status: i32) -> String {
        assert_eq!(self.child.wait().unwrap().code(), Some(status));
        self.reader.join().unwrap();
        String::from_utf8_lossy(&self.bytes.lock().unwrap()).into()
    }
}

fn pipe() -> [OwnedFd; 2] {
    let (ours, theirs) = std::io::pipe().unwrap();
    [ours.into(), theirs.into()]
}

fn terminal() -> [OwnedFd; 2] {
    let ours = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap();
    rustix::io::fcntl_setfd(&ours, rustix::io::FdFlags::CLOEXEC).unwrap();
    grantpt(&ours).and_then(|()| unlockpt(&ours)).unwrap();
    let name = ptsname(&ours, Vec::new()).unwrap();
    let mut options = File::options();
    options.read(true).write(true).custom_flags(libc::O_NOCTTY);
    [ours, options.open(std::ffi::OsStr::from_bytes(name.as_bytes())).unwrap().into()]
}

/// The rows that `output` leaves on a wide screen. It knows no sequence that sets a mode.
fn screen(output: &str) -> Vec<String> {
    let (mut rows, mut row, mut column) = (vec![Vec::new()], 0, 0);
    let mut chars = output.chars();
    while let Some(c) = chars.next() {
        match c {
            '\r' => column = 0,
            '\n' => {
                row += 1;
                rows.resize(rows.len().max(row + 1), Vec::new());
            }
            '\x1b' => {
                let Some(end) = chars.as_str().find(char::is_alphabetic) else { break };
                let (sequence, rest) = chars.as_str().split_at(end + 1);
                chars = rest.chars();
                match sequence.split_at(end) {
                    ("[", "K") => rows[row].truncate(column),
                    ("[", "J") => {
                        rows[row].truncate(column);
                        rows.truncate(row + 1);
                    }
                    (up, "A") => row -= up[1..].parse::<usize>().unwrap(),
                    (_, last) => assert_eq!(last, "m", "{output:?}"),
                }
            }
            _ => {
                let line = &mut rows[row];
                line.resize(line.len().max(column + 1), ' ');
                (line[column], column) = (c, column + 1);
            }
        }
    }
    rows.into_iter().map(String::from_iter).collect()
}

#[test]
fn a_terminal_has_a_live_area_that_follows_its_width_and_leaves_nothing_behind() {
    let (world, [ours, theirs]) = (shop(), terminal());
    let window = ours.try_clone().unwrap();
    let mut run = Running::start(&world, OBSERVE, [ours, theirs]);
    let area = |output: &str| {
        Vec::from_iter(screen(output).into_iter().skip_while(|row| !row.contains("FAIL")))
    };
    let counted = "[================>       ] 2/3: 1 passed, 1 failed";
    let first = run.wait_for("counts", |it| area(it).pop().is_some_and(|it| it.ends_with(counted)));
    let first = area(&first);
    assert!(first[1].contains("Testing [") && first.len() == 3);
    run.wait_for("the clock", |it| area(it)[1] != first[1]);

    tcsetwinsize(&window, Winsize { ws_row: 24, ws_col: 20, ws_xpixel: 0, ws_ypixel: 0 }).unwrap();
    run.wait_for("narrow rows", |it| area(it).last().unwrap() == " 2/3: 1 passed, 1 …");

    go_on(&world);
    let left = screen(&run.finish(1)).join("\n");
    assert_eq!(left.matches("        FAIL charges\n").count(), 1, "{left}");
    for passing in ["Testing", "2/3", "rerunning", "failed: charges"] {
        assert!(!left.contains(passing), "{left}");
    }
}

#[test]
fn elsewhere_a_heartbeat_fills_any_silence_but_that_of_a_user_s_command() {
    let mut world = shop();
    let exec = ["exec", "--backend=namespace", "--", "echo begun; cat"];
    let mut commands = [pipe(), terminal()].map(|to| Running::start(&world, &exec, to));
    for command in &mut commands {
        command.wait_for("the command", |it| it.contains("begun"));
    }
    let piped = Running::start(&world, OBSERVE, pipe());
    let mut runs = [piped, Running::start(world.set("TERM", "dumb"), OBSERVE, terminal())];
    for run in &mut runs {
        run.wait_for("a heartbeat", |it| it.contains("; 2/3: 1 passed, 1 failed"));
    }
    go_on(&world);
    for output in runs.map(|run| run.finish(1).replace("\r\n", "\n")) {
        assert!(!output.contains(['\r', '\x1b']), "{output:?}");
        let (before, after) = output.split_once("; 2/3").unwrap();
        assert!(before.contains("observe: shop: failed: charges\n"), "{output}");
        assert!(before.lines().last().unwrap().contains("] testing: shop, on "), "{output}");
        assert!(after.contains("observe: shop: rerunning 1 failed test\n"), "{output}");
    }
    // These have been silent for longer than that heartbeat took.
    for output in commands.map(|command| command.finish(0)) {
        assert_eq!(output.split_once("begun").unwrap().1.trim_start_matches('\r'), "\n");
    }
}

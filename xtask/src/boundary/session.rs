//! A script in a running guest that has streams of its own, or a terminal, for a person to use.
//!
//! The host makes these and relays their bytes, so the guest holds nothing that is the user's.

use super::guest::{Ended, Guest, News};
use super::launch::Entrance;
use super::pipes::{forward, pump};
use super::pty::Pty;
use super::teardown::Reprieve;
use crate::model::Stream;
use crate::text::quote;
use anyhow::{Context, Result};
use camino::Utf8Path;
use rustix::process::{Pid, Signal, kill_process};
use rustix::termios::{Winsize, tcsetwinsize};
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::ops::ControlFlow;
use std::os::unix::fs::PermissionsExt;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender};
use std::time::{Duration, Instant};

const IDLE: Duration = Duration::from_millis(50);
/// How long the streams may stay silent and open, once every process should have ended.
const LAST_WORDS: Duration = Duration::from_secs(2);
/// The environment holds secrets, so it goes through a pipe and never onto the guest's disk.
const HANDOVER: &str = "/run/observe-session";

/// The user's end.
pub trait Attendant: Send {
    /// What is typed, or piped in.
    fn input(&mut self) -> Box<dyn Read + Send>;

    fn show(&mut self, stream: Stream, chunk: &[u8]) -> ControlFlow<()>;

    /// Comes now and then while the guest prints nothing.
    fn idle(&mut self) -> ControlFlow<()>;

    /// `None` if the session has no terminal.
    fn size(&self) -> Option<Winsize>;
}

type Chunks = SyncSender<(Stream, Vec<u8>)>;

struct Connection {
    /// What the guest's own shell runs meanwhile.
    step: String,
    pty: Option<Pty>,
    /// The backend's program that carries the session, if it takes one.
    carrier: Option<duct::Handle>,
}

/// Runs `script` at the root of the tree, beside what earlier ones left running, and ends them all.
pub fn run(
    guest: &mut Guest,
    script: &str,
    limit: Duration,
    user: &mut dyn Attendant,
) -> Result<Ended> {
    let (sender, chunks) = mpsc::sync_channel(16);
    let Connection { step, pty, carrier } = connect(guest, script, user, sender)?;
    let (ours, theirs) = pty.map(|it| (it.ours, it.theirs)).unzip();
    let (has_left, ended_at) = (AtomicBool::new(false), OnceLock::new());
    let resize = |size| {
        let _ = ours.as_ref().map(|ours| tcsetwinsize(ours, size));
        // It is in no session of that terminal's, so the kernel does not tell it.
        let running = carrier.iter().filter(|it| matches!(it.try_wait(), Ok(None)));
        for id in running.flat_map(|it| it.pids()).filter_map(|id| Pid::from_raw(id as i32)) {
            let _ = kill_process(id, Signal::WINCH);
        }
    };
    let carried = || carrier.as_ref()?.try_wait().ok()?.map(|it| it.status.code().unwrap_or(255));
    std::thread::scope(|scope| {
        scope.spawn(|| relay(chunks, user, &resize, &has_left, &ended_at));
        let mut status = None;
        let ended = guest.run_peeking(&step, "", Instant::now() + limit, &mut |_: News| {
            status = carried();
            has_left.fetch_or(Reprieve::status().is_some(), Ordering::Relaxed);
            match status.is_some() || has_left.load(Ordering::Relaxed) {
                true => ControlFlow::Break(()),
                false => ControlFlow::Continue(()),
            }
        });
        let ended = ended.and_then(|ended| guest.end_processes().map(|()| ended));
        carrier.iter().for_each(|it| guest.run_dir.end(it, Duration::ZERO));
        drop(theirs);
        ended_at.get_or_init(Instant::now);
        ended.map(|ended| status.map_or(ended, |status| Ended::Exited(status as u8)))
    })
}

/// Until the streams close. Once the user has left, what comes is dropped.
fn relay(
    chunks: Receiver<(Stream, Vec<u8>)>,
    user: &mut dyn Attendant,
    resize: &dyn Fn(Winsize),
    has_left: &AtomicBool,
    ended_at: &OnceLock<Instant>,
) {
    let mut size = user.size();
    loop {
        let flow = match chunks.recv_timeout(IDLE) {
            Ok(_) if has_left.load(Ordering::Relaxed) => continue,
            Ok((stream, chunk)) => user.show(stream, &chunk),
            Err(RecvTimeoutError::Disconnected) => return,
            Err(_) if ended_at.get().is_some_and(|at| at.elapsed() > LAST_WORDS) => return,
            Err(_) => user.idle(),
        };
        has_left.fetch_or(flow.is_break(), Ordering::Relaxed);
        if let Some(now) = user.size().filter(|now| Some(*now) != size) {
            resize(*size.insert(now));
        }
    }
}

fn connect(
    guest: &mut Guest,
    script: &str,
    user: &mut dyn Attendant,
    chunks: Chunks,
) -> Result<Connection> {
    let sent = guest.layout.send("session/script", format!("cd \"$OBSERVE_ROOT\"\n{script}\n"))?;
    let (sent, size, input) = (quote(sent.as_str()), user.size(), user.input());
    match (std::mem::take(&mut guest.entrance), size) {
        (Entrance::Carried(start), size) => {
            guest.chore(&format!("rm -f {HANDOVER} && mkfifo {HANDOVER}"))?;
            let script = format!("eval \"$(cat {HANDOVER})\"; . {sent}");
            let command = start(&guest.boot_log, &script, size.is_some())?.unchecked();
            let (command, pty) = match size {
                Some(size) => {
                    let pty = Pty::open()?;
                    pty.make_raw()?;
                    join_terminal(&pty, size, input, chunks)?;
                    let [stdin, stdout] = [(); 2].map(|()| pty.theirs.try_clone());
                    (command.stderr_to_stdout().stdout_file(stdout?).stdin_file(stdin?), Some(pty))
                }
                None => {
                    let (stdin, writer) = io::pipe()?;
                    feed(input, move || Ok(writer));
                    let command = command.stdout_file(forward(Stream::Out, chunks.clone())?);
                    (command.stderr_file(forward(Stream::Err, chunks)?).stdin_file(stdin), None)
                }
            };
            let step = format!("export -p >{HANDOVER}; while sleep 1000; do :; done");
            Ok(Connection { step, pty, carrier: Some(guest.run_dir.start(&command)?) })
        }
        (Entrance::Terminal(pty, path), Some(size)) => {
            join_terminal(&pty, size, input, chunks)?;
            // The step leads a session, so the first terminal that it opens becomes its own.
            let step = format!("exec <>{} >&0 2>&0\n. {sent}", quote(path.as_str()));
            Ok(Connection { step, pty: Some(pty), carrier: None })
        }
        _ => {
            let dir = guest.layout.host.inbox.join("session");
            named_pipes(&dir, input, chunks).context("cannot make pipes for the guest")?;
            let step = "cd \"$OBSERVE_INBOX/session\" && exec <in >out 2>err";
            Ok(Connection { step: format!("{step}\n. {sent}"), pty: None, carrier: None })
        }
    }
}

fn join_terminal(
    pty: &Pty,
    size: Winsize,
    input: Box<dyn Read + Send>,
    chunks: Chunks,
) -> Result<()> {
    tcsetwinsize(&pty.ours, size)?;
    let [keys, screen] = [(); 2].map(|()| pty.ours.try_clone());
    feed(input, move || keys);
    drain(Stream::Out, move || screen, chunks);
    Ok(())
}

/// In the inbox, where the guest can use them and cannot replace them. Opening one waits for it.
fn named_pipes(dir: &Utf8Path, input: Box<dyn Read + Send>, chunks: Chunks) -> Result<()> {
    let [stdin, stdout, stderr] = ["in", "out", "err"].map(|name| dir.join(name));
    xshell::Shell::new()?.cmd("mkfifo").args([&stdin, &stdout, &stderr]).quiet().run()?;
    for path in [&stdin, &stdout, &stderr] {
        fs::set_permissions(path, fs::Permissions::from_mode(0o666))?;
    }
    feed(input, move || File::options().write(true).open(stdin));
    drain(Stream::Out, move || File::open(stdout), chunks.clone());
    drain(Stream::Err, move || File::open(stderr), chunks);
    Ok(())
}

fn feed<W: Write>(
    mut input: Box<dyn Read + Send>,
    open: impl FnOnce() -> io::Result<W> + Send + 'static,
) {
    std::thread::spawn(move || {
        open().map(|mut guest| pump(&mut input, |chunk| guest.write_all(&chunk).is_ok()))
    });
}

fn drain(stream: Stream, open: impl FnOnce() -> io::Result<File> + Send + 'static, chunks: Chunks) {
    std::thread::spawn(move || {
        open().map(|mut guest| pump(&mut guest, |chunk| chunks.send((stream, chunk)).is_ok()))
    });
}

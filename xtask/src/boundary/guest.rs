//! A running guest: a shell that takes scripts from the inbox, the same on every backend.

use super::disk::Meter;
use super::launch::{Entrance, Launch, Started};
use super::layout::Layout;
use super::markers::Scanner;
use super::pipes::{forward, pump};
use super::teardown::{RunDir, is_interrupted};
use crate::exit::{self, cannot_observe};
use crate::model::event;
use crate::model::{Incidents, Isolation, Limit, Stream};
use crate::text::{Excerpt, one_line};
use anyhow::Result;
use std::io::{self, PipeWriter, Read, Write};
use std::ops::ControlFlow;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

/// How long a stopped script may take to end.
const STOP_GRACE: Duration = Duration::from_secs(15);
const CHORE_LIMIT: Duration = Duration::from_secs(600);
const MAX_CHORE_OUTPUT: usize = 256 << 20;
const DISK_CHECK_EVERY: Duration = Duration::from_millis(100);
const TICK_EVERY: Duration = Duration::from_millis(500);
/// So that peeks cannot starve the tests of a slow guest, each is followed by this many times its length.
const PEEK_REST: u32 = 4;

/// How a script in the guest ended.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ended {
    Exited(u8),
    /// We stopped it: at its deadline, at the disk limit, or because its reader had enough.
    TimedOut,
}

/// A guest could not be laid over the warm cache. It says why.
#[derive(Debug)]
pub struct WarmCacheUnusable(pub String);

impl std::fmt::Display for WarmCacheUnusable {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "the guest cannot use the warm cache ({})", self.0)
    }
}

impl std::error::Error for WarmCacheUnusable {}

/// The backend ended before the guest was up. This is what it printed.
#[derive(Debug)]
pub struct NeverBooted(pub String);

impl std::fmt::Display for NeverBooted {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl std::error::Error for NeverBooted {}

pub type Output<'a> = &'a mut dyn FnMut(Stream, &[u8]) -> ControlFlow<()>;
type Listener<'a> = &'a mut dyn FnMut(Option<Stream>, &[u8]) -> ControlFlow<()>;

/// From a script that is running.
pub enum News<'a> {
    Output(&'a [u8]),
    Peeked(&'a [u8]),
    Tick,
}

/// One runs at a time, and ends its output with a NUL.
#[derive(Clone, Copy)]
enum Peek {
    Never,
    DueAt(Instant),
    Since(Instant),
}

pub struct Guest<'a> {
    pub layout: Layout,
    pub(super) run_dir: &'a RunDir,
    pub(super) entrance: Entrance,
    is_kept: bool,
    process: duct::Handle,
    stdin: Option<PipeWriter>,
    events: Receiver<(Stream, Vec<u8>)>,
    scanners: [Scanner; 2],
    incidents: Box<dyn Fn(&str) -> Incidents>,
    /// `None` while the limit is lifted.
    disk: Option<Meter>,
    pub(super) boot_log: String,
    steps: u32,
    disk_stops: u64,
    /// Between steps, when closing stdin is enough to end it.
    is_idle: bool,
    peek: Peek,
}

impl<'a> Guest<'a> {
    /// Returns once the guest's shell has said that it is up.
    pub(super) fn start(
        launch: &Launch<'a>,
        started: Started,
        boot_limit: Duration,
    ) -> Result<Self> {
        let Started { command, incidents, disk, entrance } = started;
        let layout = launch.layout.clone();
        let (input, stdin) = io::pipe()?;
        let (sender, events) = mpsc::sync_channel(16);
        let [stdout, stderr] =
            [Stream::Out, Stream::Err].map(|stream| forward(stream, sender.clone()));
        let process = launch.run_dir.start(
            &command.stdin_file(input).stdout_file(stdout?).stderr_file(stderr?).unchecked(),
        )?;
        drop(sender);
        let mut guest = Self {
            run_dir: launch.run_dir,
            entrance,
            is_kept: launch.settings.keep,
            scanners: [Scanner::new(&layout.marker), Scanner::new(&layout.marker)],
            layout,
            process,
            stdin: Some(stdin),
            events,
            incidents,
            disk: None,
            boot_log: String::new(),
            steps: 0,
            disk_stops: 0,
            is_idle: false,
            peek: Peek::Never,
        };
        guest.await_boot(boot_limit)?;
        // Only now, since unpacking an image is not the guest's use of the disk.
        let limit = u64::from(launch.settings.disk_mib) << 20;
        guest.disk = Some(Meter::start(disk, guest.process.pids()[0], limit));
        Ok(guest)
    }

    /// Connects a guest that runs one script to its input and output, until that script ends.
    pub fn attend(
        &mut self,
        mut input: Box<dyn Read + Send>,
        limit: Duration,
        output: Output,
    ) -> Result<Ended> {
        if let Some(mut stdin) = self.stdin.take() {
            // Not `io::copy`: its splice would hold the pipe's lock while it waits for input.
            std::thread::spawn(move || pump(&mut input, |chunk| stdin.write_all(&chunk).is_ok()));
        }
        Ok(ended(self.await_marker(Instant::now() + limit, output)?))
    }

    /// Runs a script at the root of the tree. `output` gets its stdout and stderr, merged.
    pub fn run(
        &mut self,
        script: &str,
        deadline: Instant,
        output: &mut dyn FnMut(&[u8]) -> ControlFlow<()>,
    ) -> Result<Ended> {
        self.run_peeking(script, "", deadline, &mut |news| match news {
            News::Output(bytes) => output(bytes),
            News::Peeked(_) | News::Tick => ControlFlow::Continue(()),
        })
    }

    /// The same, with a tick now and then, at which the script `peek` runs beside it.
    pub fn run_peeking(
        &mut self,
        script: &str,
        peek: &str,
        deadline: Instant,
        hear: &mut dyn FnMut(News) -> ControlFlow<()>,
    ) -> Result<Ended> {
        self.steps += 1;
        if !peek.is_empty() {
            self.layout.send(&format!("steps/{}.peek", self.steps), peek)?;
        }
        // A test may have removed the directory that the shell is in.
        self.layout.send(
            &format!("steps/{}", self.steps),
            format!("cd \"$OBSERVE_ROOT\" || exit\n{script}\n"),
        )?;
        self.tell(&self.steps.to_string());
        self.peek = if peek.is_empty() { Peek::Never } else { Peek::DueAt(Instant::now()) };
        let status = self.await_news(deadline, &mut |stream, bytes| match stream {
            Some(Stream::Out) => hear(News::Output(bytes)),
            Some(Stream::Err) => hear(News::Peeked(bytes)),
            None => hear(News::Tick),
        });
        self.peek = Peek::Never;
        let status = status?;
        self.tell(if status.is_some() { "ended" } else { "stop" });
        if status.is_none() {
            self.await_quietly()?;
        }
        self.is_idle = true;
        Ok(ended(status))
    }

    /// Runs a script of our own that must succeed, and returns its output.
    pub fn chore(&mut self, script: &str) -> Result<Vec<u8>> {
        let mut output = Vec::new();
        let mut collect = |bytes: &[u8]| {
            output.extend_from_slice(bytes);
            if output.len() > MAX_CHORE_OUTPUT {
                ControlFlow::Break(())
            } else {
                ControlFlow::Continue(())
            }
        };
        let deadline = Instant::now() + CHORE_LIMIT;
        match self.without_disk_limit(|guest| guest.run(script, deadline, &mut collect))? {
            Ended::Exited(0) => Ok(output),
            _ => Err(unfit(&String::from_utf8_lossy(&output[output.len().saturating_sub(400)..]))),
        }
    }

    /// Ends whatever earlier scripts left running.
    pub fn end_processes(&mut self) -> Result<()> {
        self.tell("end-all");
        self.await_quietly().map(drop)
    }

    /// Whether earlier scripts left anything running.
    pub fn has_processes(&mut self) -> Result<bool> {
        self.tell("any-left");
        Ok(self.await_quietly()? == "0")
    }

    pub fn incidents(&self) -> Incidents {
        let mut incidents = (self.incidents)(&self.boot_log);
        if self.disk_stops > 0 {
            incidents.limits.insert(Limit::Disk, self.disk_stops);
        }
        incidents
    }

    fn tell(&mut self, word: &str) {
        self.is_idle = false;
        // If the guest has died, the wait that follows says so.
        let _ = self.stdin.as_mut().map(|stdin| stdin.write_all(format!("{word}\n").as_bytes()));
    }

    fn await_boot(&mut self, limit: Duration) -> Result<()> {
        let started = Instant::now();
        let mut log = Excerpt::new(8 << 10);
        let booted = loop {
            let soon = Instant::now() + Duration::from_secs(1);
            let booted = self.await_marker(soon, &mut |_, bytes| {
                log.push(bytes);
                ControlFlow::Continue(())
            });
            if !matches!(booted, Ok(None)) || started.elapsed() >= limit {
                break booted;
            }
            event::progress(&format!("starting the sandbox ({} s)", started.elapsed().as_secs()));
        };
        self.boot_log = log.text();
        // smolvm's own lines come first, and the last of them ends like this.
        let said = self.boot_log.rsplit("... done.").next().unwrap_or_default();
        match booted.as_ref().map(Option::as_deref) {
            Ok(Some("ready")) => Ok(()),
            Ok(Some("nowarm")) => Err(WarmCacheUnusable(one_line(said, 400)).into()),
            Ok(Some(_)) => Err(unfit(said)),
            Ok(None) => Err(exit::stop(
                exit::TIMED_OUT,
                format!(
                    "the sandbox did not start within {} s. {}",
                    limit.as_secs(),
                    one_line(&self.boot_log, 400)
                ),
                "raise --timeout, or run `cargo xtask doctor`",
            )),
            Err(_) => Err(NeverBooted(self.boot_log.clone()).into()),
        }
    }

    fn await_quietly(&mut self) -> Result<String> {
        // The disk limit may be why we are stopping, and must not cut this wait short.
        let deadline = Instant::now() + STOP_GRACE;
        let status = self.without_disk_limit(|guest| {
            guest.await_marker(deadline, &mut |_, _| ControlFlow::Continue(()))
        });
        status?.ok_or_else(|| {
            cannot_observe("the guest stopped answering", "run again; if it repeats, raise --mem")
        })
    }

    /// Passes output on until both streams carry a marker, and returns its word.
    fn await_marker(&mut self, deadline: Instant, output: Output) -> Result<Option<String>> {
        self.await_news(deadline, &mut |stream, bytes| {
            stream.map_or(ControlFlow::Continue(()), |stream| output(stream, bytes))
        })
    }

    /// The same, where no stream stands for a tick.
    fn await_news(&mut self, deadline: Instant, output: Listener) -> Result<Option<String>> {
        let mut next_tick = Instant::now() + TICK_EVERY;
        let mut words = [None, None];
        let mut pending = vec![(Stream::Out, Vec::new()), (Stream::Err, Vec::new())];
        self.disk.iter_mut().for_each(Meter::begin_script);
        let mut next_disk_check = Instant::now() + DISK_CHECK_EVERY;
        loop {
            for (stream, chunk) in pending.drain(..) {
                // This stream is ahead of the other, so this is the next script's output.
                if words[stream as usize].is_some() {
                    self.scanners[stream as usize].hold(&chunk);
                    continue;
                }
                let (bytes, word) = self.scanners[stream as usize].scan(chunk);
                words[stream as usize] = word;
                if let (Stream::Err, Peek::Since(began)) = (stream, self.peek)
                    && bytes.contains(&0)
                {
                    self.peek = Peek::DueAt(Instant::now() + PEEK_REST * began.elapsed());
                }
                if !bytes.is_empty()
                    && output(Some(stream), &bytes).is_break()
                    && words[stream as usize].is_none()
                {
                    return Ok(None);
                }
            }
            if let [Some(word), Some(_)] = words {
                return Ok(Some(word));
            }
            if is_interrupted() {
                return Err(exit::stop(exit::INTERRUPTED, "the run was interrupted", ""));
            }
            let now = Instant::now();
            let is_ending = words.iter().any(Option::is_some) && now < deadline + STOP_GRACE;
            if !is_ending
                && (now >= deadline
                    || (now >= next_disk_check && self.is_over_disk_limit(&mut next_disk_check)))
            {
                return Ok(None);
            }
            if !is_ending && now >= next_tick {
                next_tick = now + TICK_EVERY;
                if output(None, &[]).is_break() {
                    return Ok(None);
                } else if matches!(self.peek, Peek::DueAt(due) if due <= now) {
                    self.peek = Peek::Since(now);
                    self.tell("peek");
                }
            }
            match self.events.recv_timeout(DISK_CHECK_EVERY) {
                Ok(event) => pending.push(event),
                Err(RecvTimeoutError::Timeout) if matches!(self.process.try_wait(), Ok(None)) => {}
                Err(_) => {
                    let hint = "no test is blamed for this; run again, and if it repeats, raise --mem or run `cargo xtask doctor`";
                    return Err(cannot_observe("the sandbox died before its work was done", hint));
                }
            }
        }
    }

    fn is_over_disk_limit(&mut self, next_check: &mut Instant) -> bool {
        let is_over = self.disk.as_mut().is_some_and(Meter::is_over);
        *next_check = Instant::now() + DISK_CHECK_EVERY;
        self.disk_stops += u64::from(is_over);
        is_over
    }

    /// Lifts the disk limit while `work` clears up after a script that reached it.
    pub(super) fn without_disk_limit<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let meter = self.disk.take();
        let outcome = work(self);
        self.disk = meter;
        outcome
    }
}

impl Drop for Guest<'_> {
    fn drop(&mut self) {
        // No sandbox takes what the last trial left running.
        if self.is_idle && self.layout.isolation == Isolation::None {
            let _ = self.end_processes();
        }
        self.stdin = None;
        // Given a moment, smolvm removes its machine by itself. The others end on SIGTERM.
        let patience = match (self.is_idle, self.layout.isolation, self.is_kept) {
            (true, Isolation::Microvm, false) => STOP_GRACE,
            // It first copies its tree out.
            (true, Isolation::Microvm, true) => CHORE_LIMIT,
            _ => Duration::ZERO,
        };
        self.run_dir.end(&self.process, patience);
    }
}

fn ended(word: Option<String>) -> Ended {
    word.map_or(Ended::TimedOut, |word| Ended::Exited(word.parse().unwrap_or(u8::MAX)))
}

fn unfit(said: &str) -> anyhow::Error {
    cannot_observe(
        format!("cannot prepare the guest's files: {}", one_line(said, 400)),
        "the guest needs sh, tar, find, xargs, cp, mv, rm and mount, and some free disk",
    )
}

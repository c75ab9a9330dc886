//! Keeps a run from falling silent. A timer redraws an area at the bottom of a terminal, and
//! anywhere else it writes a line after some seconds without one.

use super::progress::{Progress, Row};
use crate::output::terminal::{DIM, ERR, PLAIN};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError, TryLockError};
use std::time::{Duration, Instant};

const REDRAW_EVERY: Duration = Duration::from_millis(100);
/// A quicker run draws nothing.
const FIRST_DRAW_AFTER: Duration = Duration::from_millis(400);
const MAX_SILENCE: Duration = Duration::from_secs(5);
/// Ctrl-C or a panic must not wait for ever on a write that is stuck.
const MAX_WAIT_TO_END: Duration = Duration::from_secs(1);

/// The cursor rests where the area starts, so this holds however a resize has wrapped its rows.
const ERASE: &str = "\r\x1b[J";

static HAS_ENDED: AtomicBool = AtomicBool::new(false);
static LIVE: LazyLock<Mutex<Live>> = LazyLock::new(|| {
    Mutex::new(Live {
        progress: Progress::default(),
        began: None,
        last_line: Instant::now(),
        drawn: String::new(),
        width: 0,
    })
});

pub struct Live {
    pub progress: Progress,
    began: Option<Instant>,
    last_line: Instant,
    /// What put the area on the screen, if it is there.
    drawn: String,
    width: usize,
}

pub fn lock() -> MutexGuard<'static, Live> {
    LIVE.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn has_ended() -> bool {
    HAS_ENDED.load(Ordering::SeqCst)
}

/// Once this returns, the timer writes nothing until [`Live::begin`].
pub fn end() {
    HAS_ENDED.store(true, Ordering::SeqCst);
    let asked = Instant::now();
    while asked.elapsed() < MAX_WAIT_TO_END {
        match LIVE.try_lock() {
            Ok(mut live) => return live.clear(),
            Err(TryLockError::Poisoned(live)) => return live.into_inner().clear(),
            Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(1)),
        }
    }
}

impl Live {
    /// The first call starts the timer. Helper processes, which must have one thread, make none.
    pub fn begin(&mut self) {
        if HAS_ENDED.swap(false, Ordering::SeqCst) || self.began.is_none() {
            self.last_line = Instant::now();
        }
        self.began.get_or_insert_with(|| {
            start_timer();
            Instant::now()
        });
    }

    /// Writes painted lines that stay, above the area.
    pub fn write(&mut self, lines: &str) {
        self.erase();
        let _ = ERR.write_beside_progress(lines.as_bytes());
        self.last_line = Instant::now();
    }

    fn clear(&mut self) {
        self.erase();
        self.progress = Progress::default();
    }

    fn erase(&mut self) {
        if !std::mem::take(&mut self.drawn).is_empty() {
            let _ = ERR.write_beside_progress(ERASE.as_bytes());
        }
    }

    fn beat(&mut self, is_watched: bool) {
        let Some(elapsed) = self.began.filter(|_| !has_ended()).map(|it| it.elapsed()) else {
            return;
        };
        if !is_watched && self.last_line.elapsed() >= MAX_SILENCE {
            self.write(&ERR.painted(&[(DIM, "observe: "), (PLAIN, &self.progress.line(elapsed))]));
        } else if is_watched && elapsed >= FIRST_DRAW_AFTER {
            self.draw(elapsed);
        }
    }

    fn draw(&mut self, elapsed: Duration) {
        // The shell has the screen.
        if is_in_background() {
            return self.drawn.clear();
        }
        let (width, height) = room();
        // A terminal goes on joining the rows that it has wrapped, until they are erased.
        if std::mem::replace(&mut self.width, width) != width {
            self.erase();
        }
        let rows = self.progress.rows(elapsed, width);
        let frame = frame(&Vec::from_iter(rows.iter().take(height).map(painted)));
        if frame != self.drawn {
            let _ = ERR.write_beside_progress(frame.as_bytes());
            self.drawn = frame;
        }
    }
}

pub fn painted(row: &Row) -> String {
    ERR.painted(&Vec::from_iter(row.iter().map(|(style, text)| (*style, text.as_str()))))
}

/// Columns and rows. The last column stays free, as some terminals wrap once it is filled.
pub fn room() -> (usize, usize) {
    let size = rustix::termios::tcgetwinsize(std::io::stderr());
    let (columns, rows) = size.map_or((0, 0), |size| (size.ws_col, size.ws_row));
    let or = |known: u16, usual| if known == 0 { usual } else { usize::from(known) };
    (or(columns, 80) - 1, or(rows, 24))
}

/// Writes over the last frame rather than erasing it first, which would flicker.
fn frame(lines: &[String]) -> String {
    let rows = Vec::from_iter(lines.iter().map(|line| line.trim_end_matches('\n')));
    let up = if rows.len() > 1 { format!("\x1b[{}A", rows.len() - 1) } else { String::new() };
    format!("\r{}\x1b[J\r{up}", rows.join("\x1b[K\r\n"))
}

fn is_in_background() -> bool {
    let foreground = rustix::termios::tcgetpgrp(std::io::stderr());
    foreground.is_ok_and(|group| group != rustix::process::getpgrp())
}

fn start_timer() {
    extern "C" fn at_exit() {
        end();
    }
    // SAFETY: the function lives as long as the process.
    unsafe { libc::atexit(at_exit) };
    let report_panic = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        end();
        report_panic(panic);
    }));
    let is_watched = ERR.is_live();
    // Without a thread the run is only quieter.
    let _ = std::thread::Builder::new().name("progress".into()).spawn(move || {
        loop {
            std::thread::sleep(REDRAW_EVERY);
            lock().beat(is_watched);
        }
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_frame_leaves_the_cursor_where_it_starts() {
        assert_eq!(frame(&["a\n".into()]), "\ra\x1b[J\r");
        assert_eq!(frame(&["a\n".into(), "b\n".into()]), "\ra\x1b[K\r\nb\x1b[J\r\x1b[1A");
    }
}

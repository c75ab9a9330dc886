//! Caps on memory and processes, without cgroups: init looks ten times a second.

use super::network::ask_host;
use crate::model::Limit;
use rustix::process::{Pid, Resource, Rlimit, Signal, getrlimit, kill_process, setrlimit};
use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};
use std::fs;
use std::time::Duration;

/// Threads count too. The patrol acts at half of the kernel's hard limit.
const MAX_TASKS: u64 = 2048;
const INTERVAL: Duration = Duration::from_millis(100);
/// How many intervals killed processes get to leave the table.
const DYING_INTERVALS: u32 = 50;

pub fn apply(cpus: Option<u32>) -> rustix::io::Result<()> {
    for (resource, limit) in [(Resource::Nproc, 2 * MAX_TASKS), (Resource::Core, 0)] {
        let limit = Some(getrlimit(resource).maximum.map_or(limit, |ceiling| ceiling.min(limit)));
        setrlimit(resource, Rlimit { current: limit, maximum: limit })?;
    }
    let Some(cpus) = cpus else { return Ok(()) };
    let (allowed, mut chosen) = (sched_getaffinity(None)?, CpuSet::new());
    for cpu in (0..CpuSet::MAX_CPU).filter(|&cpu| allowed.is_set(cpu)).take(cpus as usize) {
        chosen.set(cpu);
    }
    sched_setaffinity(None, &chosen)
}

pub fn patrol(memory_bytes: u64) {
    std::thread::spawn(move || {
        loop {
            std::thread::sleep(INTERVAL);
            let processes = living();
            if are_too_many(&processes) {
                end_runaways();
            } else if is_over(&processes, memory_bytes) {
                report(Limit::Memory);
                if let Some(largest) = processes.iter().max_by_key(|process| process.bytes) {
                    largest.signal(Signal::KILL);
                }
            }
        }
    });
}

struct Process {
    id: i32,
    tasks: u64,
    bytes: u64,
    /// In init's session, as only the boot script is.
    is_ours: bool,
    /// Ended or killed. On a busy machine it stays in the table for a while.
    is_dying: bool,
}

impl Process {
    fn signal(&self, signal: Signal) {
        let _ = Pid::from_raw(self.id).map(|id| kill_process(id, signal));
    }
}

fn processes() -> Vec<Process> {
    let read = |id: i32| {
        let status = fs::read(format!("/proc/{id}/status")).ok()?;
        let status = String::from_utf8_lossy(&status);
        let kib: u64 = ["RssAnon:", "RssShmem:", "VmSwap:"]
            .iter()
            .filter_map(|name| field(&status, name))
            .sum();
        Some(Process {
            id,
            tasks: field(&status, "Threads:")?,
            bytes: kib * 1024,
            is_ours: field(&status, "NSsid:") == Some(1),
            is_dying: is_dying(&status),
        })
    };
    let ids = fs::read_dir("/proc")
        .into_iter()
        .flatten()
        .flatten()
        .filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    ids.filter_map(read).collect()
}

fn living() -> Vec<Process> {
    processes().into_iter().filter(|it| !it.is_dying).collect()
}

fn is_dying(status: &str) -> bool {
    let pending = word(status, "ShdPnd:").and_then(|mask| u64::from_str_radix(mask, 16).ok());
    // A process whose first thread has ended is listed as a zombie while the others run on.
    let has_ended = word(status, "State:") == Some("Z") && field(status, "Threads:") == Some(1);
    has_ended || pending.is_some_and(|mask| mask & 1 << (libc::SIGKILL - 1) != 0)
}

fn are_too_many(processes: &[Process]) -> bool {
    processes.iter().map(|it| it.tasks).sum::<u64>() > MAX_TASKS
}

fn is_over(processes: &[Process], limit: u64) -> bool {
    // Forks share pages, so the quick sum is confirmed with each process's fair share.
    let share = |process: &Process| {
        let rollup =
            fs::read_to_string(format!("/proc/{}/smaps_rollup", process.id)).unwrap_or_default();
        field(&rollup, "Pss:").map_or(process.bytes, |kib| process.bytes.min(kib * 1024))
    };
    processes.iter().map(|process| process.bytes).sum::<u64>() > limit
        && processes.iter().map(share).sum::<u64>() > limit
}

/// Freezes everything first, so that nothing can fork faster than we kill.
fn end_runaways() {
    // SAFETY: no memory is involved. As process 1 of its namespace, init reaches only the guest.
    let signal_all = |signal| unsafe { libc::kill(-1, signal) };
    signal_all(libc::SIGSTOP);
    // Counting thousands takes so long that by now the next script may be running in their place.
    let frozen = living();
    if are_too_many(&frozen) {
        report(Limit::Processes);
        frozen.iter().filter(|it| !it.is_ours).for_each(|it| it.signal(Signal::KILL));
        // Until they are gone, they use up the hard limit of the script that comes next.
        for _ in 0..DYING_INTERVALS {
            if processes().iter().map(|it| it.tasks).sum::<u64>() < MAX_TASKS / 16 {
                break;
            }
            std::thread::sleep(INTERVAL);
        }
    }
    signal_all(libc::SIGCONT);
}

fn report(limit: Limit) {
    let _ = ask_host("LIMIT", &format!("{limit:?}"));
}

/// The number after `name` in a /proc table.
pub fn field(table: &str, name: &str) -> Option<u64> {
    word(table, name)?.parse().ok()
}

fn word<'t>(table: &'t str, name: &str) -> Option<&'t str> {
    table.lines().find_map(|line| line.strip_prefix(name))?.split_whitespace().next()
}

#[cfg(test)]
mod tests {
    use super::is_dying;

    #[test]
    fn ended_and_killed_processes_are_not_runaways() {
        let status = |state, threads, pending| {
            format!("State:\t{state}\nThreads:\t{threads}\nShdPnd:\t0000000000{pending}\n")
        };
        assert!(is_dying(&status("Z (zombie)", 1, "000000")));
        assert!(is_dying(&status("R (running)", 9, "000100")));
        assert!(!is_dying(&status("Z (zombie)", 3000, "000000")));
        assert!(!is_dying(&status("T (stopped)", 1, "044000")));
    }
}

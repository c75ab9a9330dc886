//! Ends what smolvm started for one machine. The VM and smolvm's helpers leave its process group,
//! and the VM that unpacks an image outlives a killed smolvm.

use super::remove::remove_tree;
use rustix::process::{Pid, Signal, kill_process};
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::time::{Duration, Instant};

/// Holds the machine's directory, in the environment of smolvm and its helpers.
pub const MACHINE_VARIABLE: &str = "OBSERVE_MACHINE";
const LIMIT: Duration = Duration::from_secs(20);

/// Kills the processes of the machine whose state is in `dir`, and removes that.
pub fn end_machine(dir: &Path) {
    let limit = Instant::now() + LIMIT;
    loop {
        let alive = processes_of(dir);
        if alive.is_empty() || Instant::now() > limit {
            break;
        }
        for id in alive {
            let _ = kill_process(id, Signal::KILL);
        }
        std::thread::sleep(Duration::from_millis(10));
    }
    let _ = remove_tree(dir);
}

/// A VM hides its environment, and is known by the boot file among its arguments.
fn processes_of(dir: &Path) -> Vec<Pid> {
    let dir = dir.as_os_str().as_bytes();
    let mark = [MACHINE_VARIABLE.as_bytes(), b"=", dir].concat();
    let is_boot_file = |word: &[u8]| word.starts_with(dir) && word.ends_with(b"/boot-config.json");
    let of_ours = |process: fs::DirEntry| {
        let id = Pid::from_raw(process.file_name().to_str()?.parse().ok()?)?;
        let has = |file, is_wanted: &dyn Fn(&[u8]) -> bool| {
            let words = fs::read(process.path().join(file)).unwrap_or_default();
            words.split(|&byte| byte == 0).any(is_wanted)
        };
        (has("environ", &|word| word == mark) || has("cmdline", &is_boot_file)).then_some(id)
    };
    fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(of_ours).collect()
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;
    use std::io::Read;
    use std::process::{Command, Stdio};

    #[test]
    fn only_this_machine_s_processes_end() {
        let parent = tempfile::tempdir().unwrap();
        let [ours, other] = ["a", "b"].map(|name| parent.path().join(name));
        fs::create_dir(&ours).unwrap();
        let start = |mark: &Path, argument: &Path| {
            let mut command = Command::new("sh");
            command.args(["-c", "echo; read line"]).arg(argument).env(MACHINE_VARIABLE, mark);
            let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
            child.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
            child
        };
        let children = [
            start(&ours, &other),
            start(&other, &ours.join("vms/1/boot-config.json")),
            start(&other, &ours.join("log")),
        ];

        end_machine(&ours);

        // Waiting closes stdin, which ends a survivor with a status of its own.
        assert_eq!(children.map(|mut child| child.wait().unwrap().code()), [None, None, Some(1)]);
        assert!(!ours.exists());
    }
}

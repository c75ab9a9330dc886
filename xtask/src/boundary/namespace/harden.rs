//! What init gives up, for itself and so for every guest process.

use anyhow::{Context, Result};
use camino::Utf8Path;
use rustix::fs::{Access, access};
use rustix::mount::{MountFlags, mount, mount_bind};
use rustix::process::{self, DumpableBehavior, Gid, Signal, Uid};
use rustix::thread::{self, CapabilitySet, CapabilitySets};
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule,
};
use std::collections::BTreeMap;
use std::ffi::CString;
use std::io;

const DEVICES: &[&str] =
    &["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"];

/// Kernel interfaces that no namespace confines, or that no test needs and exploits favour.
/// Mount and namespace calls stay, so that a suite can make sandboxes of its own.
const REFUSED: &[libc::c_long] = &[
    libc::SYS_add_key,
    libc::SYS_bpf,
    libc::SYS_delete_module,
    libc::SYS_finit_module,
    libc::SYS_init_module,
    libc::SYS_io_uring_enter,
    libc::SYS_io_uring_register,
    libc::SYS_io_uring_setup,
    libc::SYS_kexec_load,
    libc::SYS_keyctl,
    libc::SYS_open_by_handle_at,
    libc::SYS_perf_event_open,
    libc::SYS_request_key,
    libc::SYS_syslog,
    libc::SYS_userfaultfd,
];

/// Covers a file with /dev/null, and a directory with an empty one.
pub fn hide(path: &Utf8Path) -> Result<()> {
    let covered = match path.metadata() {
        Ok(found) if found.is_dir() => {
            mount("empty", path.as_str(), "tmpfs", MountFlags::RDONLY, None)
        }
        Ok(_) => mount_bind("/dev/null", path.as_str()),
        Err(_) => Ok(()),
    };
    covered.with_context(|| format!("cannot hide {path}"))
}

/// Makes each bind read-only with everything mounted below it. A device stays usable, but its
/// owner can no longer change its mode.
pub fn seal_mounts(read_only: &[String], keeps_host_uid: bool) -> Result<()> {
    // Where root had no other uid to give the guest, the kernel's own settings would be writable.
    let is_host_root =
        keeps_host_uid && access("/proc/sys/kernel/core_pattern", Access::WRITE_OK).is_ok();
    let mut paths: Vec<&str> = read_only.iter().map(String::as_str).collect();
    paths.extend(DEVICES);
    if is_host_root {
        paths.push("/proc");
    }
    for path in paths {
        let attributes: [u64; 4] = [libc::MOUNT_ATTR_RDONLY | libc::MOUNT_ATTR_NOSUID, 0, 0, 0];
        let name = CString::new(path)?;
        // SAFETY: `name` is a C string and `attributes` is a `struct mount_attr` of the size given.
        let outcome = unsafe {
            libc::syscall(
                libc::SYS_mount_setattr,
                libc::AT_FDCWD,
                name.as_ptr(),
                libc::AT_RECURSIVE,
                attributes.as_ptr(),
                size_of_val(&attributes),
            )
        };
        if outcome != 0 {
            return Err(io::Error::last_os_error()).context(path.to_owned());
        }
    }
    Ok(())
}

/// Must run while init has one thread: these calls change only the calling one.
pub fn drop_privileges(spare_id: Option<u32>) -> Result<()> {
    for bit in 0..64 {
        match thread::remove_capability_from_bounding_set(CapabilitySet::from_bits_retain(1 << bit))
        {
            Err(rustix::io::Errno::INVAL) => break,
            dropped => dropped?,
        }
    }
    if let Some(id) = spare_id {
        let (uid, gid) = (Uid::from_raw(id), Gid::from_raw(id));
        // The guest may reopen its own streams by path, as /dev/stdout does.
        for stream in [rustix::stdio::stdin(), rustix::stdio::stdout(), rustix::stdio::stderr()] {
            if rustix::fs::FileType::from_raw_mode(rustix::fs::fstat(stream)?.st_mode)
                == rustix::fs::FileType::Fifo
            {
                rustix::fs::fchown(stream, Some(uid), Some(gid))?;
            }
        }
        thread::set_thread_groups(&[])?;
        thread::set_thread_res_gid(gid, gid, gid)?;
        thread::set_thread_res_uid(uid, uid, uid)?;
    }
    let none = CapabilitySet::empty();
    thread::set_capabilities(
        None,
        CapabilitySets { effective: none, permitted: none, inheritable: none },
    )?;
    thread::set_no_new_privs(true)?;
    // A change of uid clears this.
    process::set_parent_process_death_signal(Some(Signal::KILL))?;
    Ok(process::set_dumpable_behavior(DumpableBehavior::NotDumpable)?)
}

pub fn filter_system_calls() -> Result<()> {
    let when = |argument, comparison, value| {
        SeccompCondition::new(argument, SeccompCmpArgLen::Dword, comparison, value)
    };
    let any_of = |argument, values: &[u64]| -> Result<Vec<SeccompRule>> {
        values
            .iter()
            .map(|&value| Ok(SeccompRule::new(vec![when(argument, SeccompCmpOp::Eq, value)?])?))
            .collect()
    };
    let mut rules: BTreeMap<i64, Vec<SeccompRule>> =
        REFUSED.iter().map(|&call| (call as _, Vec::new())).collect();
    rules.insert(libc::SYS_ioctl as _, any_of(1, &[libc::TIOCSTI as _, libc::TIOCLINUX as _])?);
    // A vsock reaches the hypervisor from any network namespace.
    rules.insert(libc::SYS_socket as _, any_of(0, &[libc::AF_VSOCK as _, libc::AF_ALG as _])?);
    // Lowering init's limits would blind its patrol.
    rules.insert(libc::SYS_prlimit64 as _, any_of(0, &[1])?);
    if cfg!(target_arch = "x86_64") {
        // The same calls under their x32 numbers.
        const X32: i64 = 0x4000_0000;
        rules.extend(
            rules
                .keys()
                .map(|call| (call | X32, Vec::new()))
                .chain([(X32 | 514, Vec::new())])
                .collect::<Vec<_>>(),
        );
    }
    answer_with(libc::EPERM, rules)?;

    // These copy a file and leave no access time, which is our proof of what tests have not read.
    // Programs fall back on reading, as they do where the kernel or the disk lacks them.
    answer_with(libc::ENOSYS, [(libc::SYS_copy_file_range as _, Vec::new())].into())?;
    let clones = any_of(1, &[libc::FICLONE as _, libc::FICLONERANGE as _])?;
    answer_with(libc::EOPNOTSUPP, [(libc::SYS_ioctl as _, clones)].into())
}

fn answer_with(error: i32, rules: BTreeMap<i64, Vec<SeccompRule>>) -> Result<()> {
    let (refuse, arch) = (SeccompAction::Errno(error as u32), std::env::consts::ARCH.try_into()?);
    let filter = SeccompFilter::new(rules, SeccompAction::Allow, refuse, arch)?;
    Ok(seccompiler::apply_filter(&BpfProgram::try_from(filter)?)?)
}

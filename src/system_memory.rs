//! How much memory the system lets this process take.

use std::sync::LazyLock;

/// The bytes that the process could still take when this was first asked, if the system tells.
///
/// It is measured once. An allocator keeps much of what is freed, so a second measure would give the next session
/// less room than the last, and perhaps too little for the last one's scene.
pub fn available() -> Option<u64> {
    static AVAILABLE: LazyLock<Option<u64>> = LazyLock::new(measure);
    *AVAILABLE
}

/// Keeps glibc's arenas to an eighth of a limited address space. Call it before starting a thread.
///
/// glibc gives each thread an arena, which reserves 64 MiB however little it holds. Under `ulimit -v` a session's
/// threads would leave no room for its scene.
#[cfg(all(target_os = "linux", target_env = "gnu", target_pointer_width = "64"))]
pub fn limit_arenas() {
    const ARENA: u64 = 64 << 20;
    /// A session has fewer threads than this.
    const PLENTY: u64 = 32;

    let arenas = rlimit::Resource::AS.get_soft().map_or(PLENTY, |limit| limit / 8 / ARENA);
    if arenas < PLENTY {
        #[allow(unsafe_code, reason = "only the C library can set this")]
        // SAFETY: `mallopt` takes no pointer, and locks the allocator.
        unsafe {
            libc::mallopt(libc::M_ARENA_MAX, arenas.max(1) as libc::c_int);
        }
    }
}

#[cfg(not(all(target_os = "linux", target_env = "gnu", target_pointer_width = "64")))]
pub fn limit_arenas() {}

/// The least that is left under any of the process's limits.
#[cfg(target_os = "linux")]
fn measure() -> Option<u64> {
    use rlimit::Resource;
    use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System};

    let (mut system, pid) = (System::new().ok()?, sysinfo::get_current_pid().ok()?);
    let memory_only = ProcessRefreshKind::nothing().without_tasks().with_memory();
    system.refresh_memory();
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), false, memory_only);
    let process = system.process(pid)?;
    let (resident, mapped) = (process.memory(), process.virtual_memory());
    let limits_and_use = [
        (Some(system.total_memory()), resident),
        (process.cgroup_limits().map(|cgroup| cgroup.total_memory), resident),
        (Resource::DATA.get_soft().ok(), resident),
        (Resource::AS.get_soft().ok(), mapped),
        (Some(usize::MAX as u64), mapped),
    ];
    limits_and_use.into_iter().filter_map(|(limit, used)| Some(limit?.saturating_sub(used))).min()
}

#[cfg(not(target_os = "linux"))]
fn measure() -> Option<u64> {
    None
}

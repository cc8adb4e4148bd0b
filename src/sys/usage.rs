//! The name of the host, and the CPU time and memory that this process has used.

use std::ffi::CStr;

use std::time::Duration;

pub fn host() -> Option<String> {
    let mut name = [0u8; 256];
    // SAFETY: the call writes no more than the length that it is given.
    let status = unsafe { libc::gethostname(name.as_mut_ptr().cast(), name.len()) };
    let name = CStr::from_bytes_until_nul(&name).ok().filter(|_| status == 0)?;
    Some(name.to_string_lossy().into_owned())
}

fn usage() -> Option<libc::rusage> {
    // SAFETY: zeros are a valid `rusage`, and the pointer is to it.
    unsafe {
        let mut usage = std::mem::zeroed();
        (libc::getrusage(libc::RUSAGE_SELF, &mut usage) == 0).then_some(usage)
    }
}

pub fn cpu_times() -> Option<(Duration, Duration)> {
    let duration =
        |time: libc::timeval| Duration::new(time.tv_sec as u64, time.tv_usec as u32 * 1000);
    usage().map(|usage| (duration(usage.ru_utime), duration(usage.ru_stime)))
}

/// In bytes. Linux's `ru_maxrss` outlives `exec`, and so may be that of Cargo or a launcher.
#[cfg(target_os = "linux")]
pub fn peak_memory() -> Option<u64> {
    let status = std::fs::read("/proc/self/status").ok()?;
    let status = String::from_utf8_lossy(&status);
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?;
    Some(line.split_whitespace().next()?.parse::<u64>().ok()? << 10)
}

#[cfg(not(target_os = "linux"))]
pub fn peak_memory() -> Option<u64> {
    let unit = if cfg!(target_vendor = "apple") { 1 } else { 1024 };
    Some(usage()?.ru_maxrss as u64 * unit).filter(|&bytes| bytes > 0)
}

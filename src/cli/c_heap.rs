//! The heap of the C library, in which zstd keeps its contexts. Parquet makes one for each column of each row group.
//! Left to itself, glibc gives that memory back to the kernel each time, and the next context faults it in again.

/// Has the C library keep a few megabytes of what is freed.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
pub fn keep_freed_memory() {
    const KEPT_BYTES: i32 = 2 << 20;
    for parameter in [libc::M_TRIM_THRESHOLD, libc::M_MMAP_THRESHOLD] {
        // SAFETY: it only sets a parameter of the allocator, under its own lock.
        unsafe { libc::mallopt(parameter, KEPT_BYTES) };
    }
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
pub fn keep_freed_memory() {}

//! The size of a pipe's buffer in the kernel.

use std::os::fd::AsFd;

/// With Linux's usual 64 KiB, the two ends of a pipe spend most of their time waking each other. All pipes of a user share
/// 64 MiB, after which new ones are tiny, so this takes little of that.
#[cfg(target_os = "linux")]
const PIPE_BYTES: usize = 512 << 10;

/// Gives `stream` a larger buffer, if it is a pipe and the system allows that.
pub fn enlarge_pipe(stream: impl AsFd) {
    #[cfg(target_os = "linux")]
    if rustix::pipe::fcntl_getpipe_size(&stream).is_ok_and(|bytes| bytes < PIPE_BYTES) {
        _ = rustix::pipe::fcntl_setpipe_size(&stream, PIPE_BYTES);
    }
    #[cfg(not(target_os = "linux"))]
    drop(stream);
}

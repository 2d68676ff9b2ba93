//! The time that one thread has worked.

use rustix::time::{ClockId, clock_gettime};

/// CPU seconds used by the calling thread. Unlike wall time, it reads true with more tasks than cores.
pub fn thread_seconds() -> f64 {
    let time = clock_gettime(ClockId::ThreadCPUTime);
    time.tv_sec as f64 + time.tv_nsec as f64 * 1e-9
}

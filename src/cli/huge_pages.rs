//! Huge pages spare a long run most of its page faults and misses in the TLB. But each is cleared whole before its first
//! byte is used, which slows a short run, and counts whole, which would break a small budget.

use std::time::Duration;

const LEAST_BUDGET: usize = 1 << 30;
/// A run that has lasted so long is likely to go on.
const DELAY: Duration = Duration::from_millis(15);

/// Keeps the process to ordinary pages.
pub fn forbid() {
    set(Pages::Ordinary);
}

/// Allows huge pages once a run with this `budget` has proved long.
pub fn allow_later(budget: usize) {
    if budget >= LEAST_BUDGET {
        // Without the thread the run is only slower.
        _ = std::thread::Builder::new().spawn(|| {
            std::thread::sleep(DELAY);
            set(Pages::Huge);
        });
    }
}

#[derive(PartialEq)]
enum Pages {
    Ordinary,
    Huge,
}

#[cfg(target_os = "linux")]
fn set(pages: Pages) {
    // A kernel that refuses it changes only the speed.
    _ = rustix::thread::disable_transparent_huge_pages(pages == Pages::Ordinary);
}

#[cfg(not(target_os = "linux"))]
fn set(_: Pages) {}

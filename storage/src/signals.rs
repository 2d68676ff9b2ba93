//! Holds back the signals that end a process, while it publishes results.

use crate::sync::lock;
use libc::{SIG_DFL, SIG_IGN, c_int, sigaction};
use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

const SIGNALS: [c_int; 4] = [libc::SIGHUP, libc::SIGINT, libc::SIGQUIT, libc::SIGTERM];

/// A bit for each signal that has come, by its number.
static PENDING: AtomicU32 = AtomicU32::new(0);
static DEFERRALS: Mutex<Deferrals> = Mutex::new(Deferrals {
    count: 0,
    earlier_actions: Vec::new(),
});

/// Several threads of an embedding program may publish at once.
struct Deferrals {
    count: usize,
    earlier_actions: Vec<(c_int, sigaction)>,
}

/// While one exists, signals wait. When the last is dropped they get their earlier handlers back, and are delivered.
#[must_use]
pub struct DeferredSignals(());

extern "C" fn note_signal(signal: c_int) {
    PENDING.fetch_or(1 << signal, SeqCst);
}

impl DeferredSignals {
    /// Starts to hold signals back. One that is ignored, as under `nohup`, stays so.
    pub fn start() -> Self {
        let mut deferrals = lock(&DEFERRALS);
        deferrals.count += 1;
        if deferrals.count > 1 {
            return Self(());
        }
        for signal in SIGNALS {
            // SAFETY: all zeros are a valid `sigaction`, the pointers are to locals, and the handler only sets an atomic.
            unsafe {
                let mut earlier: sigaction = std::mem::zeroed();
                sigaction(signal, std::ptr::null(), &mut earlier);
                if earlier.sa_sigaction != SIG_IGN {
                    let mut action: sigaction = std::mem::zeroed();
                    action.sa_sigaction = note_signal as extern "C" fn(c_int) as usize;
                    action.sa_flags = libc::SA_RESTART;
                    sigaction(signal, &action, std::ptr::null_mut());
                    deferrals.earlier_actions.push((signal, earlier));
                }
            }
        }
        Self(())
    }

    /// Whether a signal is waiting that will end the process, so that slow work had better be undone than finished.
    pub fn will_end_process() -> bool {
        let pending = PENDING.load(SeqCst);
        let is_fatal = |(signal, earlier): &(c_int, sigaction)| {
            pending >> signal & 1 == 1 && earlier.sa_sigaction == SIG_DFL
        };
        pending != 0 && lock(&DEFERRALS).earlier_actions.iter().any(is_fatal)
    }
}

impl Drop for DeferredSignals {
    fn drop(&mut self) {
        let mut deferrals = lock(&DEFERRALS);
        deferrals.count -= 1;
        if deferrals.count > 0 {
            return;
        }
        for (signal, earlier) in deferrals.earlier_actions.drain(..) {
            // SAFETY: the action is the one that the system gave for this signal.
            unsafe { sigaction(signal, &earlier, std::ptr::null_mut()) };
        }
        let pending = PENDING.swap(0, SeqCst);
        for signal in SIGNALS
            .into_iter()
            .filter(|signal| pending >> signal & 1 == 1)
        {
            // SAFETY: sending a signal touches no memory.
            unsafe { libc::raise(signal) };
        }
    }
}

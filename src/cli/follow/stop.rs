//! Ends following when a signal asks for it.
//!
//! The signal only sets a flag, so that the results are brought up to date once more. A write to a pipe that nobody
//! reads would never return to look at that flag. So a thread watches the pipes from then on, and if they keep the
//! run waiting, it lets the signal end the process as it would have without a handler.

use mrql_output::Target;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, IsTerminal};
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::fs::{FileTypeExt, OpenOptionsExt};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

/// How long readers may keep the run waiting after a signal, in all.
const PATIENCE: Duration = Duration::from_secs(1);
const TICK: Duration = Duration::from_millis(100);

/// Heeds Ctrl-C, SIGTERM and the closing of the terminal. A second Ctrl-C ends the process at once.
#[derive(Default)]
pub struct Stop {
    /// The number of the signal, or 0 until one has come.
    signal: Arc<AtomicUsize>,
    /// The outputs that are named pipes. One that has been looked at stays open, or its reader would see an end.
    pipes: Mutex<BTreeMap<PathBuf, Option<File>>>,
}

impl Stop {
    pub fn install() -> io::Result<Arc<Self>> {
        let stop = Arc::new(Self::default());
        let was_interrupted = Arc::new(AtomicBool::new(false));
        signal_hook::flag::register_conditional_default(SIGINT, was_interrupted.clone())?;
        signal_hook::flag::register(SIGINT, was_interrupted)?;
        // Under `nohup` there is no terminal, and a hang-up has to stay ignored.
        for signal in [SIGINT, SIGTERM]
            .into_iter()
            .chain(io::stderr().is_terminal().then_some(SIGHUP))
        {
            signal_hook::flag::register_usize(signal, stop.signal.clone(), signal as usize)?;
        }
        let watcher = stop.clone();
        std::thread::Builder::new()
            .name("stop".to_owned())
            .spawn(move || watcher.end_if_stalled())?;
        Ok(stop)
    }

    pub fn is_requested(&self) -> bool {
        self.signal.load(Relaxed) != 0
    }

    /// Watches the named pipes among `outputs`, as it does standard output and standard error.
    pub fn watch(&self, outputs: Vec<Target>) {
        for output in outputs {
            if let Target::Path(path) = output
                && path.metadata().is_ok_and(|file| file.file_type().is_fifo())
            {
                self.pipes().entry(path).or_default();
            }
        }
    }

    fn pipes(&self) -> MutexGuard<'_, BTreeMap<PathBuf, Option<File>>> {
        self.pipes.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn end_if_stalled(&self) {
        let mut waited = Duration::ZERO;
        while waited < PATIENCE {
            std::thread::sleep(TICK);
            if self.is_requested() && self.is_stalled() {
                waited += TICK;
            }
        }
        // For these signals it does not return.
        _ = signal_hook::low_level::emulate_default_handler(self.signal.load(Relaxed) as i32);
    }

    fn is_stalled(&self) -> bool {
        let is_waiting = |(path, pipe): (&PathBuf, &mut Option<File>)| {
            if pipe.is_none() {
                // This fails if the pipe has no reader, for which a plain open waits.
                *pipe = File::options()
                    .write(true)
                    .custom_flags(libc::O_NONBLOCK)
                    .open(path)
                    .ok();
            }
            pipe.as_ref().is_none_or(is_full)
        };
        is_full(io::stdout()) || is_full(io::stderr()) || self.pipes().iter_mut().any(is_waiting)
    }
}

/// Whether a write to `stream` would wait.
fn is_full(stream: impl AsFd) -> bool {
    let mut request = libc::pollfd {
        fd: stream.as_fd().as_raw_fd(),
        events: libc::POLLOUT,
        revents: 0,
    };
    // SAFETY: the pointer is to one `pollfd`, which outlives the call.
    unsafe { libc::poll(&mut request, 1, 0) == 0 }
}

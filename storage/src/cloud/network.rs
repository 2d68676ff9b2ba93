//! The threads that wait for requests, and how long and how often a request is tried.

use super::failure::Failure;
use std::hash::{BuildHasher, RandomState};
use std::io;
use std::panic::resume_unwind;
use std::time::{Duration, Instant};
use tokio::runtime::{Builder, Runtime};

/// Enough to hide the latency of many small objects, and well inside the usual limit on open files.
pub(super) const MOST_REQUESTS: usize = 128;
const RETRIES: usize = 8;
/// A connection that gives nothing for so long is taken to be broken. A slow one may take any time.
pub(super) const READ_SILENCE: Duration = Duration::from_secs(30);
/// The answer to an upload comes only after all of it has been sent.
pub(super) const WRITE_SILENCE: Duration = Duration::from_secs(10 * 60);
pub(super) const CONNECT_TIME: Duration = Duration::from_secs(5);
/// After so long, a request is not tried again.
const RETRY_TIME: Duration = Duration::from_secs(60);
/// The pause before a request is tried again doubles from the first of these to the second.
const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);

/// Dropping it abandons the requests that are under way.
#[derive(Debug)]
pub(super) struct Network(Option<Runtime>);

impl Network {
    /// It takes half of the run's `threads`, and at most eight.
    pub fn start(threads: usize) -> io::Result<Self> {
        // A program that embeds mrql may have installed its own.
        let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
        Ok(Self(Some(
            Builder::new_multi_thread()
                .worker_threads(threads.div_ceil(2).clamp(1, 8))
                .thread_name("network")
                .enable_all()
                .build()?,
        )))
    }

    fn runtime(&self) -> &Runtime {
        self.0
            .as_ref()
            .expect("it is taken only when this is dropped")
    }

    pub fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) {
        self.runtime().spawn(task);
    }

    /// Runs `task` to its end. That happens on another thread, since the caller's may belong to a runtime of its own.
    pub fn wait<T: Send>(&self, task: impl Future<Output = T> + Send) -> T {
        let ended =
            std::thread::scope(|scope| scope.spawn(|| self.runtime().block_on(task)).join());
        ended.unwrap_or_else(|panic| resume_unwind(panic))
    }
}

impl Drop for Network {
    fn drop(&mut self) {
        self.0
            .take()
            .into_iter()
            .for_each(Runtime::shutdown_background);
    }
}

/// Does `exchange` again while it fails in a way that may pass.
pub(super) async fn retrying<T, F>(exchange: impl Fn() -> F) -> Result<T, Failure>
where
    F: Future<Output = Result<T, Failure>>,
{
    let mut first_failure = None;
    let mut pause = FIRST_PAUSE;
    for _ in 0..RETRIES {
        let failure = match exchange().await {
            Err(failure) if failure.may_pass() => failure,
            outcome => return outcome,
        };
        if first_failure.get_or_insert_with(Instant::now).elapsed() > RETRY_TIME {
            return Err(failure);
        }
        // Requests that have failed together should not come back together.
        let percent = 25 + (RandomState::new().hash_one(()) % 76) as u32;
        tokio::time::sleep(pause * percent / 100).await;
        pause = LONGEST_PAUSE.min(2 * pause);
    }
    exchange().await
}

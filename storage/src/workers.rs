//! Jobs that run on threads of their own, and whose results are taken in the order of their start.

use crate::sync::lock;
use std::collections::VecDeque;
use std::io;
use std::sync::Mutex;
use std::thread::{self, JoinHandle};

pub struct OrderedWorkers<T> {
    /// Each job, and the bytes that it holds.
    running: VecDeque<(JoinHandle<T>, usize)>,
    /// With one thread, the results of the jobs, which the caller has done itself.
    done: VecDeque<T>,
    most_jobs: usize,
    most_bytes: usize,
}

impl<T: Send + 'static> OrderedWorkers<T> {
    /// Runs up to `threads` jobs at once, as long as they hold no more than `most_bytes` between them.
    pub fn new(threads: usize, most_bytes: usize) -> Self {
        Self {
            running: VecDeque::new(),
            done: VecDeque::new(),
            most_jobs: threads,
            most_bytes,
        }
    }

    /// The oldest result, if it is ready or a job of `bytes` has to wait for it. Call it until it gives none.
    pub fn make_room(&mut self, bytes: usize) -> Option<T> {
        let held: usize = self.running.iter().map(|(_, bytes)| bytes).sum();
        let is_full = self.running.len() >= self.most_jobs || held + bytes > self.most_bytes;
        if is_full || !self.done.is_empty() || self.running.front()?.0.is_finished() {
            self.oldest()
        } else {
            None
        }
    }

    pub fn start(
        &mut self,
        bytes: usize,
        job: impl FnOnce() -> T + Send + 'static,
    ) -> io::Result<()> {
        if self.most_jobs <= 1 {
            self.done.push_back(job());
            return Ok(());
        }
        self.running.push_back((
            thread::Builder::new()
                .name("encode".to_owned())
                .spawn(job)?,
            bytes,
        ));
        Ok(())
    }

    /// Waits for the oldest result.
    pub fn oldest(&mut self) -> Option<T> {
        if let Some(result) = self.done.pop_front() {
            return Some(result);
        }
        Some(
            self.running
                .pop_front()?
                .0
                .join()
                .unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
        )
    }
}

/// Does `work` on each of `items`, on up to so many threads. After a failure no more is started.
pub fn side_by_side<T: Send, R: Send, E: Send>(
    items: impl IntoIterator<Item = T, IntoIter: ExactSizeIterator + Send>,
    threads: usize,
    work: impl Fn(T) -> Result<R, E> + Sync,
) -> Result<Vec<R>, E> {
    let items = items.into_iter();
    let threads = threads.min(items.len());
    if threads <= 1 {
        return items.map(work).collect();
    }
    let (left, done) = (Mutex::new(Some(items.enumerate())), Mutex::new(Vec::new()));
    let next = || lock(&left).as_mut()?.next();
    let worker = || {
        while let Some((at, item)) = next() {
            let outcome = work(item).inspect_err(|_| *lock(&left) = None);
            lock(&done).push((at, outcome));
        }
    };
    thread::scope(|scope| (0..threads).for_each(|_| drop(scope.spawn(worker))));
    let mut done = std::mem::take(&mut *lock(&done));
    done.sort_by_key(|(at, _)| *at);
    done.into_iter().map(|(_, outcome)| outcome).collect()
}

#[cfg(test)]
mod tests {
    use super::OrderedWorkers;

    #[test]
    fn no_more_jobs_run_than_there_are_threads() {
        for threads in [1, 2, 5] {
            let mut workers = OrderedWorkers::new(threads, usize::MAX);
            let mut results = Vec::new();
            for job in 0..20 {
                results.extend(std::iter::from_fn(|| workers.make_room(1)));
                let slowly = move || {
                    std::thread::sleep(std::time::Duration::from_millis(2));
                    job
                };
                workers.start(1, slowly).unwrap();
                assert!(workers.running.len() + workers.done.len() <= threads);
            }
            results.extend(std::iter::from_fn(|| workers.oldest()));
            assert_eq!(results, Vec::from_iter(0..20));
        }
    }
}

//! A pipe whose start is kept, so that it can be sampled and a job can start again early on.

use super::Stream;
use super::pauses::{Pauses, Polled};
use std::io::{self, Read};
use std::os::fd::AsFd;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Mutex};

/// A pipe that has given more than this can be read only once.
const KEPT_BYTES: usize = 32 << 20;

pub(super) struct Pipe {
    state: Mutex<State>,
    /// Only the latest replay may read, so that one left behind cannot use up the pipe.
    latest: AtomicU64,
    has_paused: AtomicBool,
}

struct State {
    stream: Stream,
    /// All that has been read, until that is too much.
    kept: Option<Vec<u8>>,
    /// A terminal would give more after its end, and wait for it.
    ended: bool,
    /// Present if they are heeded.
    pauses: Option<Pauses>,
}

impl Pipe {
    pub fn new(stream: impl Read + AsFd + Send + 'static) -> Arc<Self> {
        crate::enlarge_pipe(&stream);
        let state = Mutex::new(State {
            stream: Box::new(stream),
            kept: Some(Vec::new()),
            ended: false,
            pauses: None,
        });
        Arc::new(Self {
            state,
            latest: AtomicU64::new(0),
            has_paused: AtomicBool::new(false),
        })
    }

    /// Makes its replays fail with [`io::ErrorKind::WouldBlock`] whenever it pauses. They can be read on after that.
    pub fn heed_pauses(&self) -> io::Result<()> {
        let mut state = crate::sync::lock(&self.state);
        state.stream = Box::new(Polled::start(std::mem::replace(
            &mut state.stream,
            Box::new(io::empty()),
        ))?);
        state.pauses = Some(Pauses::default());
        Ok(())
    }

    /// Whether it is slow, and has not ended.
    pub fn has_paused(&self) -> bool {
        self.has_paused.load(Relaxed)
    }

    /// The pipe from its start, if that is still known.
    pub fn replay(self: &Arc<Self>) -> Option<Replay> {
        let number = self.latest.fetch_add(1, Relaxed) + 1;
        self.state.lock().ok()?.kept.as_ref()?;
        Some(Replay {
            pipe: self.clone(),
            number,
            at: 0,
        })
    }
}

impl std::fmt::Debug for Pipe {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Pipe")
    }
}

pub(super) struct Replay {
    pipe: Arc<Pipe>,
    number: u64,
    at: usize,
}

impl Read for Replay {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let state = self
                .pipe
                .state
                .lock()
                .ok()
                .filter(|_| self.pipe.latest.load(Relaxed) == self.number);
            let state = &mut *state
                .ok_or_else(|| io::Error::other("a pipe cannot be read twice at once"))?;
            let length = match state.kept.as_ref().map(|kept| &kept[self.at..]) {
                Some(mut unread @ [_, ..]) => unread.read(buffer)?,
                _ if state.ended || buffer.is_empty() => 0,
                _ => match (state.read(buffer), &mut state.pauses) {
                    (Err(pause), Some(pauses)) if pause.kind() == io::ErrorKind::WouldBlock => {
                        if !pauses.counts() {
                            continue;
                        }
                        self.pipe.has_paused.store(pauses.is_slow, Relaxed);
                        return Err(pause);
                    }
                    (Err(error), None) if error.kind() == io::ErrorKind::WouldBlock => {
                        return Err(io::Error::other(error));
                    }
                    (read, _) => read?,
                },
            };
            self.pipe.has_paused.fetch_and(!state.ended, Relaxed);
            self.at += length;
            return Ok(length);
        }
    }
}

impl State {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.stream.read(buffer)?;
        self.ended = length == 0;
        self.kept.take_if(|kept| kept.len() + length > KEPT_BYTES);
        self.kept
            .iter_mut()
            .for_each(|kept| kept.extend_from_slice(&buffer[..length]));
        self.pauses
            .iter_mut()
            .for_each(|pauses| pauses.note(&buffer[..length]));
        Ok(length)
    }
}

//! A pipe whose start is kept, so that it can be sampled and a job can start again early on.

use super::Stream;
use std::io::{self, Read};
use std::sync::{Arc, Mutex};

/// A pipe that has given more than this can be read only once.
const KEPT_BYTES: usize = 32 << 20;

pub(super) struct Pipe(Mutex<State>);

struct State {
    stream: Stream,
    /// All that has been read, until that is too much.
    kept: Option<Vec<u8>>,
    /// A terminal would give more after its end, and wait for it.
    ended: bool,
    /// Only the latest replay may read, so that one left behind cannot use up the pipe.
    latest: u64,
}

impl Pipe {
    pub fn new(stream: Stream) -> Arc<Self> {
        Arc::new(Self(Mutex::new(State { stream, kept: Some(Vec::new()), ended: false, latest: 0 })))
    }

    /// The pipe from its start, if that is still known.
    pub fn replay(self: &Arc<Self>) -> Option<Replay> {
        let mut state = self.0.lock().ok()?;
        state.kept.as_ref()?;
        state.latest += 1;
        Some(Replay { pipe: self.clone(), number: state.latest, at: 0 })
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
        let state = self.pipe.0.lock().ok().filter(|state| state.latest == self.number);
        let state = &mut *state.ok_or_else(|| io::Error::other("a pipe cannot be read twice at once"))?;
        let length = match state.kept.as_ref().map(|kept| &kept[self.at..]) {
            Some(mut unread @ [_, ..]) => unread.read(buffer)?,
            _ if state.ended || buffer.is_empty() => 0,
            _ => {
                let length = state.stream.read(buffer)?;
                state.ended = length == 0;
                state.kept.take_if(|kept| kept.len() + length > KEPT_BYTES);
                state.kept.iter_mut().for_each(|kept| kept.extend_from_slice(&buffer[..length]));
                length
            }
        };
        self.at += length;
        Ok(length)
    }
}

//! Notices when a pipe has nothing to give for a moment, so that the rows before need not wait for more.

use super::Stream;
use super::compression::Compression;
use std::io::{self, BufRead, Cursor, Read};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

/// A row waits no longer than this for those after it.
pub const PAUSE: Duration = Duration::from_millis(25);
/// The first rows wait longer, since the format and the types are guessed from them.
const FIRST_PAUSE: Duration = Duration::from_millis(200);
const BLOCK_BYTES: usize = 64 << 10;

/// Reads a pipe on a thread of its own. If that has no more for now, this fails with [`io::ErrorKind::WouldBlock`].
pub(super) struct Polled {
    blocks: Receiver<io::Result<Vec<u8>>>,
    block: Cursor<Vec<u8>>,
    deadline: Instant,
}

impl Polled {
    pub fn start(mut pipe: Stream) -> io::Result<Self> {
        let (sender, blocks) = mpsc::sync_channel(8);
        std::thread::Builder::new()
            .name("poll".to_owned())
            .spawn(move || {
                let mut buffer = vec![0; BLOCK_BYTES];
                loop {
                    let block = match pipe.read(&mut buffer) {
                        Ok(0) => return,
                        Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                        // That kind would be taken for a pause.
                        read => read
                            .map(|length| buffer[..length].to_vec())
                            .map_err(io::Error::other),
                    };
                    if sender.send(block).is_err() {
                        return;
                    }
                }
            })?;
        Ok(Self {
            blocks,
            block: Cursor::default(),
            deadline: Instant::now(),
        })
    }
}

impl Read for Polled {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.block.fill_buf()?.is_empty() {
            // A deadline, since a steady trickle never pauses for long.
            match self
                .blocks
                .recv_timeout(self.deadline.saturating_duration_since(Instant::now()))
            {
                Ok(block) => self.block = Cursor::new(block?),
                Err(RecvTimeoutError::Disconnected) => {}
                Err(RecvTimeoutError::Timeout) => {
                    self.deadline = Instant::now() + PAUSE;
                    return Err(io::ErrorKind::WouldBlock.into());
                }
            }
        }
        self.block.read(buffer)
    }
}

/// Decides which pauses of a pipe its readers hear of.
#[derive(Default)]
pub(super) struct Pauses {
    /// A decoder could not go on after one.
    is_compressed: Option<bool>,
    first_line: Option<Instant>,
    bytes_since_last: usize,
    /// Whether it has given so little between two that somebody may be watching its rows come.
    pub is_slow: bool,
}

impl Pauses {
    pub fn note(&mut self, bytes: &[u8]) {
        self.bytes_since_last += bytes.len();
        self.is_compressed
            .get_or_insert_with(|| Compression::of(bytes, "").is_some());
        if self.first_line.is_none() && bytes.contains(&b'\n') {
            self.first_line = Some(Instant::now());
        }
    }

    /// Notes a pause, and says whether to pass it on.
    pub fn counts(&mut self) -> bool {
        let counts = self.is_compressed == Some(false)
            && self.first_line.is_some_and(|at| at.elapsed() > FIRST_PAUSE);
        self.is_slow |= std::mem::take(&mut self.bytes_since_last) < BLOCK_BYTES && counts;
        counts
    }
}

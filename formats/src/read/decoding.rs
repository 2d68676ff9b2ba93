//! Decodes one stream, ahead of its readers if it may have a thread, and cuts it into blocks of whole lines.

use mrql_input::Coverage;
use mrql_storage::{PAUSE, Stream};
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::Duration;

/// Blocks that may wait for a reader. Enough to ride out a pause of the scheduler on either side.
const QUEUE: usize = 8;
/// Large blocks are fewer.
const QUEUE_BYTES: usize = 2 << 20;
/// How soon a reader that waits for a pipe notices that the pass has stopped.
const PATIENCE: Duration = Duration::from_millis(50);

/// After so long with no byte, a record that the next line might continue is taken to be complete.
const SILENCE: Duration = Duration::from_millis(250);

#[derive(Default)]
pub(super) struct DecodedText {
    pub text: Vec<u8>,
    /// How many stored bytes it took.
    pub stored: u64,
    pub error: Option<io::Error>,
    pub last: bool,
    /// Whether a pipe has fallen silent after it.
    pub is_before_silence: bool,
}

/// Where to cut.
pub(super) struct LineCutter {
    /// The byte that ends a line.
    pub end: u8,
    pub bytes: usize,
    /// A line that has grown longer than this ends the stream; its reader reports it.
    pub limit: usize,
}

/// What is done when a pipe pauses.
#[derive(Clone, Copy, PartialEq)]
enum OnPause {
    /// Its whole lines so far are the last block.
    End,
    /// They are a block, if there are any.
    GiveLines,
    /// If there are none for long, an empty block says so.
    GiveLinesOrSilence,
}

/// The blocks of one stream.
pub(super) struct Blocks {
    text: Stream,
    /// Counts the stored bytes that have been taken.
    stored: Arc<AtomicU64>,
    cutter: LineCutter,
    coverage: Coverage,
    /// What follows the last whole line so far.
    rest: Vec<u8>,
    was_silent: bool,
}

impl Blocks {
    pub fn new(
        text: Stream,
        stored: Arc<AtomicU64>,
        cutter: LineCutter,
        coverage: Coverage,
    ) -> Self {
        Self {
            text,
            stored,
            cutter,
            coverage,
            rest: Vec::new(),
            was_silent: true,
        }
    }

    fn next(&mut self, spare: Vec<u8>) -> DecodedText {
        let on_pause = match self.coverage {
            Coverage::Whole if self.was_silent => OnPause::GiveLines,
            Coverage::Whole => OnPause::GiveLinesOrSilence,
            _ => OnPause::End,
        };
        let mut block = self
            .cutter
            .fill(&mut self.text, spare, &mut self.rest, on_pause);
        self.was_silent = block.is_before_silence;
        block.stored = self.stored.swap(0, Ordering::Relaxed);
        block
    }
}

/// Who makes the blocks.
pub(super) enum Decoder {
    /// The reader that wants one.
    Inline(Box<Blocks>),
    /// A thread, which ends at its next block once this is dropped.
    Thread {
        blocks: Receiver<DecodedText>,
        spares: Sender<Vec<u8>>,
    },
}

impl Decoder {
    pub fn on_thread(mut stream: Blocks) -> io::Result<Self> {
        let queue = if stream.coverage == Coverage::Whole {
            QUEUE.min(QUEUE_BYTES / stream.cutter.bytes)
        } else {
            0
        };
        let (sender, blocks) = mpsc::sync_channel(queue);
        let (spares, returned) = mpsc::channel();
        let decode = move || {
            loop {
                let block = stream.next(returned.try_recv().unwrap_or_default());
                let last = block.last;
                if sender.send(block).is_err() || last {
                    return;
                }
            }
        };
        std::thread::Builder::new()
            .name("decode".to_owned())
            .spawn(decode)?;
        Ok(Self::Thread { blocks, spares })
    }

    /// The next block, unless the pass stops first.
    pub fn next(&mut self, spare: Vec<u8>, stopped: &AtomicBool) -> Option<DecodedText> {
        let (blocks, spares) = match self {
            Self::Inline(stream) => return Some(stream.next(spare)),
            Self::Thread { blocks, spares } => (blocks, spares),
        };
        // After its last block the thread has no use for it.
        _ = spares.send(spare);
        loop {
            match blocks.recv_timeout(PATIENCE) {
                Ok(block) => return Some(block),
                Err(RecvTimeoutError::Timeout) if stopped.load(Ordering::Relaxed) => return None,
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => {
                    return Some(DecodedText {
                        error: Some(io::Error::other("its decoder stopped unexpectedly")),
                        last: true,
                        ..DecodedText::default()
                    });
                }
            }
        }
    }
}

impl LineCutter {
    /// A block that starts with `rest`, where it leaves what follows its last whole line.
    fn fill(
        &self,
        stream: &mut Stream,
        mut text: Vec<u8>,
        rest: &mut Vec<u8>,
        on_pause: OnPause,
    ) -> DecodedText {
        let mut filled = rest.len();
        text.resize(filled + self.bytes, 0);
        text[..filled].copy_from_slice(rest);
        rest.clear();
        let mut searched = filled;
        let mut silence = Duration::ZERO;
        let (error, last) = loop {
            match stream.read(&mut text[filled..]) {
                Ok(0) => break (None, true),
                Ok(length) => filled += length,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                    let end = memchr::memrchr(self.end, &text[searched..filled])
                        .map(|end| searched + end + 1);
                    silence += PAUSE;
                    let is_silent = on_pause == OnPause::GiveLinesOrSilence
                        && filled == 0
                        && silence >= SILENCE;
                    if end.is_some() || is_silent || on_pause == OnPause::End {
                        rest.extend_from_slice(&text[end.unwrap_or(0)..filled]);
                        text.truncate(end.unwrap_or(0));
                        return DecodedText {
                            text,
                            last: on_pause == OnPause::End,
                            is_before_silence: is_silent,
                            ..DecodedText::default()
                        };
                    }
                }
                Err(error) => {
                    filled = memchr::memrchr(self.end, &text[..filled]).map_or(0, |end| end + 1);
                    break (Some(error), true);
                }
            }
            if filled < text.len() {
                continue;
            }
            if let Some(end) = memchr::memrchr(self.end, &text[searched..]) {
                filled = searched + end + 1;
                rest.extend_from_slice(&text[filled..]);
                break (None, false);
            }
            if filled > self.limit {
                break (None, true);
            }
            searched = filled;
            text.resize(filled + self.bytes, 0);
        };
        text.truncate(filled);
        DecodedText {
            text,
            error,
            last,
            ..DecodedText::default()
        }
    }
}

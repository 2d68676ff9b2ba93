//! A thread that decodes one stream ahead of its readers, and cuts it into blocks of whole lines.

use crate::files::Stream;
use crate::scan::Coverage;
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::Duration;

/// Blocks that may wait for a reader. Enough to ride out a pause of the scheduler on either side.
const QUEUE: usize = 8;
/// How soon a reader that waits for a pipe notices that the pass has stopped.
const PATIENCE: Duration = Duration::from_millis(50);

pub(super) struct Block {
    pub text: Vec<u8>,
    /// How many stored bytes it took.
    pub stored: u64,
    pub error: Option<io::Error>,
    pub last: bool,
}

/// Where to cut.
pub(super) struct LineCutter {
    /// The byte that ends a line.
    pub end: u8,
    pub bytes: usize,
    /// A line that has grown longer than this ends the stream; its reader reports it.
    pub limit: usize,
}

/// Dropping it ends the thread at its next block.
pub(super) struct DecoderThread {
    blocks: Receiver<Block>,
    spares: Sender<Vec<u8>>,
}

impl DecoderThread {
    pub fn start(mut text: Stream, stored: Arc<AtomicU64>, cutter: LineCutter, coverage: Coverage) -> io::Result<Self> {
        let (sender, blocks) = mpsc::sync_channel(if coverage == Coverage::Whole { QUEUE } else { 0 });
        let (spares, returned) = mpsc::channel();
        std::thread::Builder::new().name("decode".to_owned()).spawn(move || {
            let mut rest = Vec::new();
            loop {
                let mut block = cutter.fill(&mut text, returned.try_recv().unwrap_or_default(), &mut rest);
                block.stored = stored.swap(0, Ordering::Relaxed);
                let last = block.last;
                if sender.send(block).is_err() || last {
                    return;
                }
            }
        })?;
        Ok(Self { blocks, spares })
    }

    /// The next block, unless the pass stops first.
    pub fn next(&self, spare: Vec<u8>, stopped: &AtomicBool) -> Option<Block> {
        // After its last block the thread has no use for it.
        _ = self.spares.send(spare);
        loop {
            match self.blocks.recv_timeout(PATIENCE) {
                Ok(block) => return Some(block),
                Err(RecvTimeoutError::Timeout) if stopped.load(Ordering::Relaxed) => return None,
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => {
                    let error = Some(io::Error::other("its decoder stopped unexpectedly"));
                    return Some(Block { text: Vec::new(), stored: 0, error, last: true });
                }
            }
        }
    }
}

impl LineCutter {
    /// A block that starts with `rest`, where it leaves what follows its last whole line.
    fn fill(&self, stream: &mut Stream, mut text: Vec<u8>, rest: &mut Vec<u8>) -> Block {
        let mut filled = rest.len();
        text.resize(filled + self.bytes, 0);
        text[..filled].copy_from_slice(rest);
        rest.clear();
        let mut searched = filled;
        let (error, last) = loop {
            match stream.read(&mut text[filled..]) {
                Ok(0) => break (None, true),
                Ok(length) => filled += length,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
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
        Block { text, stored: 0, error, last }
    }
}

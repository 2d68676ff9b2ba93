//! Writes one gzip member (RFC 1952) whose blocks are compressed on all cores.
//!
//! Each block is deflated on its own and flushed to a whole byte, so the blocks can be strung together. Where they end
//! depends only on the bytes, so the same result always gives the same file.

use crate::workers::OrderedWorkers;
use flate2::write::DeflateEncoder;
use flate2::{Compression, Crc};
use std::io::{self, Write};

/// A block cannot refer to the one before it, which at this size costs a fraction of a percent.
const BLOCK_BYTES: usize = 1 << 20;
/// The blocks that are being compressed hold at most this much between them.
const COMPRESSING_BYTES: usize = 16 << 20;
/// The signature, deflate, no flags, no time, and an unknown system.
const HEADER: [u8; 10] = [0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 0xff];

pub(super) struct GzipEncoder {
    block: Vec<u8>,
    checksum: Crc,
    workers: OrderedWorkers<io::Result<Vec<u8>>>,
    ready: Vec<u8>,
}

impl GzipEncoder {
    pub fn new() -> Self {
        let workers = OrderedWorkers::new(COMPRESSING_BYTES);
        Self { block: Vec::new(), checksum: Crc::new(), workers, ready: HEADER.to_vec() }
    }

    /// Takes `bytes`, and gives the output that is ready, for the caller to empty.
    pub fn write(&mut self, mut bytes: &[u8]) -> io::Result<&mut Vec<u8>> {
        self.checksum.update(bytes);
        while let Some(rest) = bytes.split_off(..BLOCK_BYTES - self.block.len()) {
            self.block.extend_from_slice(rest);
            while let Some(compressed) = self.workers.make_room(BLOCK_BYTES) {
                self.ready.extend(compressed?);
            }
            let block = std::mem::replace(&mut self.block, Vec::with_capacity(BLOCK_BYTES));
            self.workers.start(BLOCK_BYTES, move || {
                let mut encoder = deflate(&block)?;
                encoder.flush()?;
                Ok(std::mem::take(encoder.get_mut()))
            })?;
        }
        self.block.extend_from_slice(bytes);
        Ok(&mut self.ready)
    }

    /// The rest of the file.
    pub fn finish(mut self) -> io::Result<Vec<u8>> {
        let last = deflate(&self.block)?.finish()?;
        while let Some(compressed) = self.workers.next() {
            self.ready.extend(compressed?);
        }
        let trailer = [self.checksum.sum(), self.checksum.amount()].map(u32::to_le_bytes);
        Ok([&self.ready, &last, trailer.as_flattened()].concat())
    }
}

fn deflate(block: &[u8]) -> io::Result<DeflateEncoder<Vec<u8>>> {
    let mut encoder = DeflateEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(block).map(|()| encoder)
}

//! One gzip member (RFC 1952), compressed on all cores. Each block is deflated on its own, and flushed to a whole byte.
//!
//! Where blocks end depends only on the bytes, so the same result always gives the same file.

use flate2::write::DeflateEncoder;
use flate2::{Compression, Crc};
use mrql_storage::OrderedWorkers;
use std::io::{self, Write};

/// A block cannot refer to the one before it, which at this size costs a fraction of a percent.
const BLOCK_BYTES: usize = 1 << 20;
/// The blocks that are being compressed hold at most this much between them.
const COMPRESSING_BYTES: usize = 16 << 20;
/// The signature, deflate, no flags, no time, and an unknown system.
const HEADER: [u8; 10] = [0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 0xff];
/// An empty deflate block that is marked as the last.
const LAST_BLOCK: [u8; 2] = [3, 0];

/// Deflated bytes, and the checksum of what they were.
type Deflated = (Vec<u8>, Crc);

pub(super) struct GzipEncoder {
    block: Vec<u8>,
    workers: OrderedWorkers<io::Result<Deflated>>,
    checksum: Crc,
    ready: Vec<u8>,
}

impl GzipEncoder {
    pub fn new(threads: usize) -> Self {
        Self {
            block: Vec::new(),
            workers: OrderedWorkers::new(threads, COMPRESSING_BYTES),
            checksum: Crc::new(),
            ready: HEADER.to_vec(),
        }
    }

    /// Takes `bytes`, and gives the output that is ready, for the caller to empty.
    pub fn write(&mut self, mut bytes: &[u8]) -> io::Result<&mut Vec<u8>> {
        while let Some(rest) = bytes.split_off(..BLOCK_BYTES - self.block.len()) {
            self.block.extend_from_slice(rest);
            while let Some(deflated) = self.workers.make_room(BLOCK_BYTES) {
                self.append(deflated?);
            }
            let block = std::mem::replace(&mut self.block, Vec::with_capacity(BLOCK_BYTES));
            self.workers.start(BLOCK_BYTES, move || deflate(&block))?;
        }
        self.block.extend_from_slice(bytes);
        Ok(&mut self.ready)
    }

    /// The rest of the file.
    pub fn finish(mut self) -> io::Result<Vec<u8>> {
        let mut last = (!self.block.is_empty()).then(|| deflate(&self.block));
        while let Some(deflated) = self.workers.oldest().or_else(|| last.take()) {
            self.append(deflated?);
        }
        self.ready.extend(LAST_BLOCK);
        self.ready.extend(self.checksum.sum().to_le_bytes());
        self.ready.extend(self.checksum.amount().to_le_bytes());
        Ok(self.ready)
    }

    fn append(&mut self, (bytes, checksum): Deflated) {
        self.checksum.combine(&checksum);
        self.ready.extend(bytes);
    }
}

fn deflate(bytes: &[u8]) -> io::Result<Deflated> {
    let mut encoder = DeflateEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(bytes)?;
    encoder.flush()?;
    let mut checksum = Crc::new();
    checksum.update(bytes);
    Ok((std::mem::take(encoder.get_mut()), checksum))
}

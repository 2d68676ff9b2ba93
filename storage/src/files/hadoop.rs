//! The framing that Hadoop puts around raw snappy and lz4.
//!
//! A block is its decompressed length, and then chunks until that length is reached. A chunk is its compressed length
//! and its bytes. Lengths are 32 bits, big-endian.

use std::io::{self, BufRead, Cursor, Read};

/// Hadoop's buffers are 256 KiB unless they are configured, so a chunk of more than this is damage.
const MOST_CHUNK_BYTES: usize = 64 << 20;
/// No byte of lz4 stands for more than this many.
const MOST_LZ4_RATIO: usize = 255;

#[derive(Clone, Copy)]
pub(super) enum BlockCodec {
    Snappy,
    Lz4,
}

pub(super) struct BlockDecoder<R> {
    stored: R,
    codec: BlockCodec,
    /// How many decompressed bytes the current block still has to give.
    left: usize,
    compressed: Vec<u8>,
    decoded: Cursor<Vec<u8>>,
}

impl<R: BufRead> BlockDecoder<R> {
    pub fn new(stored: R, codec: BlockCodec) -> Self {
        Self {
            stored,
            codec,
            left: 0,
            compressed: Vec::new(),
            decoded: Cursor::default(),
        }
    }

    fn length(&mut self) -> io::Result<usize> {
        let mut bytes = [0; 4];
        self.stored.read_exact(&mut bytes)?;
        Ok(u32::from_be_bytes(bytes) as usize)
    }

    fn decode_chunk(&mut self) -> io::Result<()> {
        let length = self.length()?;
        if length > MOST_CHUNK_BYTES {
            return Err(io::Error::other("a chunk is implausibly long"));
        }
        self.compressed.resize(length, 0);
        self.stored.read_exact(&mut self.compressed)?;
        let room = match self.codec {
            BlockCodec::Snappy => snap::raw::decompress_len(&self.compressed)?,
            BlockCodec::Lz4 => length * MOST_LZ4_RATIO,
        };
        self.decoded.set_position(0);
        let decoded = self.decoded.get_mut();
        decoded.resize(room.min(self.left).min(MOST_CHUNK_BYTES), 0);
        let written = match self.codec {
            BlockCodec::Snappy => {
                snap::raw::Decoder::new().decompress(&self.compressed, decoded)?
            }
            BlockCodec::Lz4 => lz4_flex::block::decompress_into(&self.compressed, decoded)
                .map_err(io::Error::other)?,
        };
        decoded.truncate(written);
        self.left -= written;
        Ok(())
    }
}

impl<R: BufRead> Read for BlockDecoder<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.decoded.fill_buf()?.is_empty() {
            match self.left {
                0 if self.stored.fill_buf()?.is_empty() => break,
                0 => self.left = self.length()?,
                _ => self.decode_chunk()?,
            }
        }
        self.decoded.read(buffer)
    }
}

//! Compression on the way to a destination.

use super::destination::Destination;
use super::gzip::GzipEncoder;
use bzip2::write::BzEncoder;
use std::io::{self, Write};
use zstd::stream::raw::CParameter;

/// Each of zstd's threads holds a few jobs of this size. The file does not depend on how many threads there are.
const ZSTD_JOB_BYTES: u32 = 1 << 20;
const MOST_ZSTD_THREADS: usize = 8;

/// Each compresses into memory, so that one dropped half-way cannot give its destination a valid end.
pub(super) enum Compressor {
    None,
    Gzip(GzipEncoder),
    Zstd(zstd::Encoder<'static, Vec<u8>>),
    Bzip2(BzEncoder<Vec<u8>>),
}

impl Compressor {
    pub fn of_extension(extension: &str, threads: usize) -> io::Result<Self> {
        Ok(match extension {
            "gz" => Self::Gzip(GzipEncoder::new(threads)),
            "zst" => {
                let mut encoder = zstd::Encoder::new(Vec::new(), zstd::DEFAULT_COMPRESSION_LEVEL)?;
                encoder.include_checksum(true)?;
                if threads > 1 {
                    encoder.multithread(threads.min(MOST_ZSTD_THREADS) as u32)?;
                    encoder.set_parameter(CParameter::JobSize(ZSTD_JOB_BYTES))?;
                }
                Self::Zstd(encoder)
            }
            "bz2" => Self::Bzip2(BzEncoder::new(Vec::new(), bzip2::Compression::default())),
            _ => Self::None,
        })
    }

    pub fn write(&mut self, bytes: &[u8], destination: &mut Destination) -> io::Result<()> {
        let ready = match self {
            Self::None => return destination.write(bytes),
            Self::Gzip(encoder) => encoder.write(bytes)?,
            Self::Zstd(encoder) => encoder.write_all(bytes).map(|()| encoder.get_mut())?,
            Self::Bzip2(encoder) => encoder.write_all(bytes).map(|()| encoder.get_mut())?,
        };
        destination.write(ready).map(|()| ready.clear())
    }

    pub fn finish(self, destination: &mut Destination) -> io::Result<()> {
        destination.write(&match self {
            Self::None => Vec::new(),
            Self::Gzip(encoder) => encoder.finish()?,
            Self::Zstd(encoder) => encoder.finish()?,
            Self::Bzip2(encoder) => encoder.finish()?,
        })
    }
}

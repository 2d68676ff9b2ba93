//! Compression on the way to a destination.

use super::destination::Destination;
use super::gzip::GzipEncoder;
use std::io::{self, Write};

/// Each compresses into memory, so that one dropped half-way cannot give its destination a valid end.
pub(super) enum Compressor {
    None,
    Gzip(GzipEncoder),
    Zstd(zstd::Encoder<'static, Vec<u8>>),
    Bzip2(bzip2::write::BzEncoder<Vec<u8>>),
}

impl Compressor {
    pub fn of_extension(extension: &str) -> io::Result<Self> {
        Ok(match extension {
            "gz" => Self::Gzip(GzipEncoder::new()),
            "zst" => {
                let mut encoder = zstd::Encoder::new(Vec::new(), zstd::DEFAULT_COMPRESSION_LEVEL)?;
                encoder.include_checksum(true)?;
                Self::Zstd(encoder)
            }
            "bz2" => Self::Bzip2(bzip2::write::BzEncoder::new(Vec::new(), bzip2::Compression::default())),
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

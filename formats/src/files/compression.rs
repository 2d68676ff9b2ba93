//! Compression formats, recognised by their first bytes.

use super::Stream;
use flate2::bufread::GzDecoder;
use std::io::{self, BufRead, BufReader, Read};

const BUFFER_BYTES: usize = 128 << 10;

#[derive(Clone, Copy)]
pub(super) enum Compression {
    Gzip,
    Zstd,
    Bzip2,
    /// One that is known only so that it is not mistaken for text.
    Unsupported(&'static str),
}

impl Compression {
    pub fn of(signature: &[u8]) -> Option<Self> {
        Some(match signature {
            [0x1f, 0x8b, ..] => Self::Gzip,
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Self::Zstd,
            [b'B', b'Z', b'h', b'1'..=b'9', b'1', b'A', b'Y', ..] | [b'B', b'Z', b'h', _, 0x17, 0x72, ..] => {
                Self::Bzip2
            }
            [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => Self::Unsupported("an xz archive; pipe it in with `xzcat`"),
            [0x04, 0x22, 0x4d, 0x18, ..] => Self::Unsupported("an lz4 archive; pipe it in with `lz4cat`"),
            [b'P', b'K', 3, 4, ..] => Self::Unsupported("a zip archive or a workbook; unpack it, or save it as CSV"),
            _ => return None,
        })
    }

    pub fn decoder(self, stored: Stream) -> io::Result<Stream> {
        let stored = BufReader::with_capacity(BUFFER_BYTES, stored);
        Ok(match self {
            Self::Gzip => Box::new(WithCodecName("gzip", GzipMembers(Some(GzDecoder::new(stored))))),
            Self::Zstd => {
                let mut decoder = zstd::Decoder::with_buffer(stored)?;
                // What `zstd --long` can ask for.
                decoder.window_log_max(31)?;
                Box::new(WithCodecName("zstd", decoder))
            }
            Self::Bzip2 => Box::new(WithCodecName("bzip2", bzip2::bufread::MultiBzDecoder::new(stored))),
            Self::Unsupported(what) => return Err(io::Error::other(format!("it is {what}"))),
        })
    }
}

/// Every member of a gzip file. Unlike `MultiGzDecoder`, and like `gzip`, it allows padding with zeroes.
struct GzipMembers(Option<GzDecoder<BufReader<Stream>>>);

impl Read for GzipMembers {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(member) = &mut self.0 {
            let length = member.read(buffer)?;
            if length > 0 || buffer.is_empty() {
                return Ok(length);
            }
            let stored = member.get_mut();
            while stored.fill_buf()?.first() == Some(&0) {
                stored.consume(1);
            }
            let has_more = !stored.fill_buf()?.is_empty();
            self.0 = self.0.take().filter(|_| has_more).map(|member| GzDecoder::new(member.into_inner()));
        }
        Ok(0)
    }
}

/// Adds the codec's name, and the likely cause, to a decoder's errors.
struct WithCodecName<R>(&'static str, R);

impl<R: Read> Read for WithCodecName<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.1.read(buffer).map_err(|error| match error.raw_os_error() {
            Some(_) => error,
            None => io::Error::other(format!("the {} archive is cut short or damaged ({error})", self.0)),
        })
    }
}

//! Compression formats, recognised by their first bytes or, where they have no signature, by their suffix.

use super::Stream;
use super::hadoop::{BlockCodec, BlockDecoder};
use flate2::bufread::{GzDecoder, ZlibDecoder};
use std::io::{self, BufRead, BufReader, Cursor, Read};

const BUFFER_BYTES: usize = 128 << 10;
/// The memory for a dictionary of 1 GiB. `xz -9` needs 65 MiB.
const MOST_XZ_BYTES: u64 = 1025 << 20;
/// Enough for the longest signature of a compression or an encoding.
pub(super) const SIGNATURE_BYTES: usize = 10;
const SUFFIXES: [&str; 7] = [".gz", ".zst", ".bz2", ".xz", ".lz4", ".snappy", ".deflate"];

type Stored = BufReader<Stream>;

#[derive(Clone, Copy)]
pub(super) enum Compression {
    Gzip,
    Zstd,
    Bzip2,
    Xz,
    Lz4,
    FramedSnappy,
    /// What Hadoop calls `.deflate`.
    Zlib,
    Hadoop(BlockCodec),
    /// One that is known only so that it is not mistaken for text.
    Unsupported(&'static str),
}

/// `name` without the suffix of a compression.
pub fn without_suffix(name: &str) -> &str {
    SUFFIXES
        .iter()
        .find_map(|suffix| name.strip_suffix(suffix))
        .unwrap_or(name)
}

/// The extension of a file's name in lower case, behind any suffixes of compression and rotation.
pub fn extension_of(name: &str) -> Option<String> {
    let name = name.rsplit(std::path::is_separator).next()?;
    name.to_ascii_lowercase()
        .split('.')
        .skip(1)
        .map(|part| part.trim_end_matches(|c: char| !c.is_ascii_alphabetic()))
        .filter(|part| !part.is_empty() && !is_compression_suffix(part))
        .last()
        .map(str::to_owned)
}

/// Whether these are the letters of a compression's suffix, as `bz` is of `.bz2`.
pub fn is_compression_suffix(letters: &str) -> bool {
    SUFFIXES
        .iter()
        .any(|suffix| suffix.trim_matches(|c: char| !c.is_ascii_alphabetic()) == letters)
}

/// `stored`, the bytes of the file `name`, with any compression undone.
pub(super) fn decompressed(stored: Stream, name: &str) -> io::Result<Stream> {
    let (signature, rest) = split_signature(stored)?;
    let compression = Compression::of(&signature, name);
    let stored: Stream = Box::new(Cursor::new(signature).chain(rest));
    match compression {
        Some(compression) => compression.decoder(stored),
        None => Ok(stored),
    }
}

pub(super) fn split_signature(mut stream: Stream) -> io::Result<(Vec<u8>, Stream)> {
    let mut signature = Vec::new();
    match stream
        .by_ref()
        .take(SIGNATURE_BYTES as u64)
        .read_to_end(&mut signature)
    {
        // A pipe may pause after a short first line.
        Err(error) if error.kind() != io::ErrorKind::WouldBlock => Err(error),
        _ => Ok((signature, stream)),
    }
}

impl Compression {
    pub fn of(signature: &[u8], name: &str) -> Option<Self> {
        Some(match signature {
            [] => return None,
            [0x1f, 0x8b, ..] => Self::Gzip,
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Self::Zstd,
            [b'B', b'Z', b'h', b'1'..=b'9', b'1', b'A', b'Y', ..]
            | [b'B', b'Z', b'h', _, 0x17, 0x72, ..] => Self::Bzip2,
            [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => Self::Xz,
            [0x04, 0x22, 0x4d, 0x18, ..] => Self::Lz4,
            b"\xff\x06\0\0sNaPpY" => Self::FramedSnappy,
            [0x02, 0x21, 0x4c, 0x18, ..] => {
                Self::Unsupported("in lz4's legacy format; pipe it in with `lz4cat`")
            }
            [b'P', b'K', 3, 4, ..] => Self::Unsupported(
                "a zip archive or a workbook; save it as a separate local file, and read a workbook as xlsx",
            ),
            [b'7', b'z', 0xbc, 0xaf, ..] | [b'R', b'a', b'r', b'!', 0x1a, ..] => {
                Self::Unsupported("a 7z or rar archive; unpack it first")
            }
            [0xd0, 0xcf, 0x11, 0xe0, ..] => Self::Unsupported(
                "an xls or an encrypted workbook; save it as xlsx with no password, or as CSV",
            ),
            [b'P', b'A', b'R', b'1', ..] => return None,
            _ if name.ends_with(".deflate") => Self::Zlib,
            _ if name.ends_with(".snappy") => Self::Hadoop(BlockCodec::Snappy),
            _ if name.ends_with(".lz4") => Self::Hadoop(BlockCodec::Lz4),
            _ => return None,
        })
    }

    fn decoder(self, stored: Stream) -> io::Result<Stream> {
        let stored = BufReader::with_capacity(BUFFER_BYTES, stored);
        let (name, decoder): (_, Stream) = match self {
            Self::Gzip => ("gzip", Box::new(Concatenated::<GzDecoder<_>>::new(stored))),
            Self::Zlib => (
                "deflate",
                Box::new(Concatenated::<ZlibDecoder<_>>::new(stored)),
            ),
            Self::Lz4 => ("lz4", Box::new(Concatenated::<Lz4Frame>::new(stored))),
            Self::Zstd => {
                let mut decoder = zstd::Decoder::with_buffer(stored)?;
                // What `zstd --long` can ask for.
                decoder.window_log_max(31)?;
                ("zstd", Box::new(decoder))
            }
            Self::Bzip2 => (
                "bzip2",
                Box::new(bzip2::bufread::MultiBzDecoder::new(stored)),
            ),
            Self::Xz => {
                let stream = liblzma::stream::Stream::new_stream_decoder(
                    MOST_XZ_BYTES,
                    liblzma::stream::CONCATENATED,
                )?;
                (
                    "xz",
                    Box::new(liblzma::bufread::XzDecoder::new_stream(stored, stream)),
                )
            }
            Self::FramedSnappy => ("snappy", Box::new(snap::read::FrameDecoder::new(stored))),
            Self::Hadoop(codec @ BlockCodec::Snappy) => {
                ("snappy", Box::new(BlockDecoder::new(stored, codec)))
            }
            Self::Hadoop(codec @ BlockCodec::Lz4) => {
                ("lz4", Box::new(BlockDecoder::new(stored, codec)))
            }
            Self::Unsupported(what) => return Err(io::Error::other(format!("it is {what}"))),
        };
        Ok(Box::new(WithCodecName(name, decoder)))
    }
}

/// A decoder that stops at the end of one member.
trait Member: Read {
    fn start(stored: Stored) -> Self;
    fn finish(self) -> Stored;
}

impl Member for GzDecoder<Stored> {
    fn start(stored: Stored) -> Self {
        Self::new(stored)
    }

    fn finish(self) -> Stored {
        self.into_inner()
    }
}

impl Member for ZlibDecoder<Stored> {
    fn start(stored: Stored) -> Self {
        Self::new(stored)
    }

    fn finish(self) -> Stored {
        self.into_inner()
    }
}

type Lz4Frame = lz4_flex::frame::FrameDecoder<MustContinue>;

impl Member for Lz4Frame {
    fn start(stored: Stored) -> Self {
        Self::new(MustContinue(stored))
    }

    fn finish(self) -> Stored {
        self.into_inner().0
    }
}

/// Fails at the end of the file, which `lz4_flex` would take for the end of a frame.
struct MustContinue(Stored);

impl Read for MustContinue {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.0.read(buffer)? {
            0 if !buffer.is_empty() => Err(io::Error::other("a frame has no end mark")),
            length => Ok(length),
        }
    }
}

/// Every member of a file. Like `gzip`, it allows padding with zeroes.
struct Concatenated<M>(Option<M>);

impl<M: Member> Concatenated<M> {
    fn new(stored: Stored) -> Self {
        Self(Some(M::start(stored)))
    }
}

impl<M: Member> Read for Concatenated<M> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(member) = &mut self.0 {
            let length = member.read(buffer)?;
            if length > 0 || buffer.is_empty() {
                return Ok(length);
            }
            let Some(mut stored) = self.0.take().map(M::finish) else {
                break;
            };
            while stored.fill_buf()?.first() == Some(&0) {
                stored.consume(1);
            }
            self.0 = (!stored.fill_buf()?.is_empty()).then(|| M::start(stored));
        }
        Ok(0)
    }
}

/// Adds the codec's name, and the likely cause, to a decoder's errors.
struct WithCodecName(&'static str, Stream);

impl Read for WithCodecName {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.1
            .read(buffer)
            .map_err(|error| match error.raw_os_error() {
                Some(_) => error,
                None if crate::cloud::is_of_request(&error) => error,
                None => io::Error::other(format!(
                    "the {} archive is cut short or damaged ({error})",
                    self.0
                )),
            })
    }
}

//! Text in other encodings, or with other line ends, as UTF-8 with line feeds.

use super::Stream;
use encoding_rs::{Decoder, DecoderResult, Encoding};
use std::io::{self, BufRead, BufReader, Cursor, Read};

/// Decodes to UTF-8. A malformed sequence becomes a byte that UTF-8 never has, so that it is later
/// replaced or reported, with its line, just as in a file that was UTF-8 all along.
pub(super) struct Transcoder {
    stored: BufReader<Stream>,
    decoder: Option<Decoder>,
    decoded: Cursor<Vec<u8>>,
}

impl Transcoder {
    pub fn new(stored: Stream, encoding: &'static Encoding) -> Self {
        let decoder = Some(encoding.new_decoder_without_bom_handling());
        Self {
            stored: BufReader::new(stored),
            decoder,
            decoded: Cursor::default(),
        }
    }
}

impl Read for Transcoder {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(decoder) = &mut self.decoder
            && self.decoded.fill_buf()?.is_empty()
        {
            let stored = self.stored.fill_buf()?;
            self.decoded.set_position(0);
            let decoded = self.decoded.get_mut();
            decoded.resize(stored.len().min(1024) * 3 + 16, 0);
            let (result, read, written) =
                decoder.decode_to_utf8_without_replacement(stored, decoded, stored.is_empty());
            decoded.truncate(written);
            match result {
                DecoderResult::Malformed(..) => decoded.push(0xff),
                DecoderResult::InputEmpty if stored.is_empty() => self.decoder = None,
                _ => {}
            }
            self.stored.consume(read);
        }
        self.decoded.read(buffer)
    }
}

/// Turns each carriage return into a line feed, for tables saved with the line ends of the classic Mac.
pub(super) struct LineFeeds(pub Stream);

impl Read for LineFeeds {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.0.read(buffer)?;
        buffer[..length]
            .iter_mut()
            .filter(|byte| **byte == b'\r')
            .for_each(|byte| *byte = b'\n');
        Ok(length)
    }
}

//! Runs of NUL bytes at the start of a log's lines. They are left when a log is truncated under a program that goes on
//! writing at its old offset, and by crashes.

use super::Stream;
use std::io::{self, BufRead, BufReader, Cursor, Read};

/// Takes the NULs off the start of each line, and tells whether there were any.
pub fn drop_leading_nuls(text: &mut Vec<u8>) -> bool {
    let mut kept = 0;
    let mut from = 0;
    let mut at = 0;
    while let Some(found) = memchr::memchr(0, &text[at..]) {
        let start = at + found;
        at = start + run_length(&text[start..]);
        // Bytes from `from` on have not been moved yet, and a run never starts at `from` unless that is 0.
        if start == 0 || text[start - 1] == b'\n' {
            text.copy_within(from..start, kept);
            kept += start - from;
            from = at;
        }
    }
    text.drain(kept..from);
    from > 0
}

/// Passes over the NULs at the start of `text`, which may be gigabytes, and gives how many it has passed. It leaves the
/// last one, so that whoever reads the text still finds out.
pub(super) fn skip_to_last_nul(text: Stream) -> io::Result<(u64, Stream)> {
    let mut text = BufReader::with_capacity(64 << 10, text);
    let mut count = 0;
    while let length @ 1.. = run_length(text.fill_buf()?) {
        text.consume(length);
        count += length as u64;
    }
    Ok((
        count.saturating_sub(1),
        Box::new(Cursor::new(vec![0; count.min(1) as usize]).chain(text)),
    ))
}

fn run_length(bytes: &[u8]) -> usize {
    let blocks = bytes
        .as_chunks::<32>()
        .0
        .iter()
        .take_while(|block| **block == [0; 32])
        .count();
    32 * blocks
        + bytes[32 * blocks..]
            .iter()
            .take_while(|&&byte| byte == 0)
            .count()
}

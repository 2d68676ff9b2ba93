//! Files with holes, as GNU tar and bsdtar store them in the PAX format. The library knows only GNU's older way.
//!
//! Such a member holds the pieces between the holes, one after another. A map gives the offset and the length of each.
//! In versions 0.0 and 0.1 that map is among the member's PAX records. In version 1.0 it comes before the pieces, with
//! one number on each line, and is padded to a whole block.

use std::collections::VecDeque;
use std::ffi::OsStr;
use std::io::{self, Read};
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

const BLOCK_BYTES: usize = 512;
/// Bounds the memory of a map. So many pieces take at least 2 GiB.
const MOST_PIECES: u64 = 1 << 22;

pub(super) struct SparseFile {
    /// Its real name, if the header has a made-up one.
    pub path: Option<PathBuf>,
    pub size: u64,
    pieces: VecDeque<Range<u64>>,
}

impl SparseFile {
    /// The layout of `entry` if it is sparse. What is then left to read of `entry` are its pieces.
    pub fn of(entry: &mut tar::Entry<'_, impl Read>) -> io::Result<Option<Self>> {
        let mut path = None;
        let mut size = None;
        let mut major_version = 0;
        let mut map = Vec::new();
        // A record that the library cannot split, such as an attribute with a line end in it, is none of these.
        for record in entry.pax_extensions()?.into_iter().flatten().flatten() {
            let value = record.value_bytes();
            match record.key_bytes().strip_prefix(b"GNU.sparse.") {
                Some(b"name") => path = Some(OsStr::from_bytes(value).into()),
                Some(b"size" | b"realsize") => size = Some(number(value)?),
                Some(b"major") => major_version = number(value)?,
                Some(b"offset" | b"numbytes" | b"map") => {
                    for digits in value.split(|byte| *byte == b',') {
                        map.push(number(digits)?);
                    }
                }
                _ => {}
            }
        }
        let Some(size) = size else {
            return if major_version == 0 && map.is_empty() {
                Ok(None)
            } else {
                Err(bad_map())
            };
        };
        let mut stored_bytes = entry.size();
        match major_version {
            0 => {}
            1 => stored_bytes -= read_map(entry, &mut map)?,
            other => {
                return Err(io::Error::other(format!(
                    "a sparse file has the unknown version {other}"
                )));
            }
        }
        let pieces = pieces(&map, size, stored_bytes).ok_or_else(bad_map)?;
        Ok(Some(Self { path, size, pieces }))
    }

    /// The whole file, with zeros for its holes.
    pub fn content(self, stored: impl Read) -> impl Read {
        Filled {
            file: self,
            stored,
            position: 0,
        }
    }
}

/// Reads the map of version 1.0, and says how many bytes it took.
fn read_map(stored: &mut impl Read, map: &mut Vec<u64>) -> io::Result<u64> {
    let mut count = None;
    let mut digits = Vec::new();
    let mut taken = 0;
    loop {
        let mut block = [0; BLOCK_BYTES];
        stored.read_exact(&mut block)?;
        taken += BLOCK_BYTES as u64;
        for byte in block {
            if byte != b'\n' {
                digits.push(byte);
                continue;
            }
            let value = number(&std::mem::take(&mut digits))?;
            match count {
                None if value > MOST_PIECES => return Err(bad_map()),
                None => count = Some(value),
                Some(_) => map.push(value),
            }
            if count.is_some_and(|count| map.len() as u64 == 2 * count) {
                return Ok(taken);
            }
        }
        if digits.len() >= BLOCK_BYTES {
            return Err(bad_map());
        }
    }
}

/// The pieces that `map` lists, if they are in order, lie within `size`, and add up to `stored_bytes`.
fn pieces(map: &[u64], size: u64, stored_bytes: u64) -> Option<VecDeque<Range<u64>>> {
    let (pairs, []) = map.as_chunks() else {
        return None;
    };
    let mut pieces = VecDeque::new();
    let mut end = 0;
    let mut total = 0;
    for &[offset, length] in pairs {
        end = offset
            .checked_add(length)
            .filter(|next| offset >= end && *next <= size)?;
        total += length;
        pieces.push_back(offset..end);
    }
    (total == stored_bytes).then_some(pieces)
}

fn number(digits: &[u8]) -> io::Result<u64> {
    str::from_utf8(digits)
        .ok()
        .and_then(|digits| digits.parse().ok())
        .ok_or_else(bad_map)
}

fn bad_map() -> io::Error {
    io::Error::other("the map of a sparse file is not valid")
}

struct Filled<R> {
    /// Its pieces are those that are still to come.
    file: SparseFile,
    stored: R,
    position: u64,
}

impl<R: Read> Read for Filled<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let SparseFile { size, pieces, .. } = &mut self.file;
        while pieces
            .pop_front_if(|piece| piece.end <= self.position)
            .is_some()
        {}
        let piece = pieces.front().cloned().unwrap_or(*size..*size);
        let length = if self.position < piece.start {
            io::repeat(0)
                .take(piece.start - self.position)
                .read(buffer)?
        } else {
            self.stored
                .by_ref()
                .take(piece.end - self.position)
                .read(buffer)?
        };
        self.position += length as u64;
        Ok(length)
    }
}

//! Fetches the objects that are read next, so that their requests wait side by side.

use super::InputFile;
use super::compression::without_suffix;
use crate::cloud::{Object, RANGE_BYTES, ReadAhead};

/// A header and the first rows.
const START_BYTES: u64 = 32 << 10;
/// What a decompressor takes in its first read.
const COMPRESSED_START_BYTES: u64 = 160 << 10;
/// Nearly every footer of Parquet.
const END_BYTES: u64 = 64 << 10;

/// What is needed of a file first.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Portion {
    Start,
    /// As much of its start as one request takes.
    Piece,
    End,
}

impl Portion {
    fn fetch(self, object: &Object) -> u64 {
        let range = match self {
            Self::Start if without_suffix(&object.name) == object.name => 0..START_BYTES,
            Self::Start => 0..COMPRESSED_START_BYTES,
            Self::Piece => 0..RANGE_BYTES,
            Self::End => object.size.saturating_sub(END_BYTES)..object.size,
        };
        object.fetch(range)
    }
}

impl InputFile {
    /// Starts to fetch a portion of it if it is an object, and says how many bytes that takes.
    pub fn fetch(&self, portion: Portion) -> u64 {
        self.object().map_or(0, |object| portion.fetch(object))
    }
}

/// Each of `files` in turn, while that portion of the next ones is being fetched.
pub fn fetching_ahead(
    files: &mut [InputFile],
    portion: Portion,
) -> impl ExactSizeIterator<Item = &mut InputFile> {
    let (objects, mut window) = (
        Vec::from_iter(files.iter().map(|file| file.object().cloned())),
        ReadAhead::default(),
    );
    files.iter_mut().enumerate().map(move |(at, file)| {
        window.advance(&objects[at..], |object| {
            object.as_ref().map_or(0, |object| portion.fetch(object))
        });
        file
    })
}

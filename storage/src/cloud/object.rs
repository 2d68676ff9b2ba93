//! One version of an object, and reading it.

use super::failure::Failure;
use super::origin::Origin;
use super::ranges::{FetchedRanges, RANGE_BYTES};
use super::version::ObjectId;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::{fmt, io};

/// A request for less would take as long.
const LEAST_BYTES: u64 = 32 << 10;
/// A reader that has taken more than this wants more than a header, and is fetched for ahead.
const GLANCE_BYTES: u64 = 256 << 10;
/// How many times what it has taken is fetched ahead, so that one that stops early wastes little.
const AHEAD_FACTOR: u64 = 8;

/// An object as it was when it was listed. Reading a later version fails.
pub struct Object {
    /// Its URL, without secrets.
    pub name: String,
    pub id: ObjectId,
    pub size: u64,
    /// Seconds since 1970.
    pub modified: Option<i64>,
    origin: Arc<Origin>,
    ranges: Arc<FetchedRanges>,
}

impl fmt::Debug for Object {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}

impl Object {
    pub(super) fn new(name: String, origin: Origin, ranges: Arc<FetchedRanges>) -> Self {
        let modified = origin.version.modified.map(|time| time.as_second());
        Self {
            name,
            id: origin.id,
            size: origin.version.size,
            modified,
            origin: Arc::new(origin),
            ranges,
        }
    }

    /// Starts to fetch `range`, and says how many bytes of it the object has.
    pub fn fetch(&self, range: Range<u64>) -> u64 {
        let end = range.end.min(self.size);
        self.ranges.request(&self.origin, range.start..end, end);
        end.saturating_sub(range.start)
    }

    /// A reader that mostly goes forward through `range`, and reads nothing after that.
    pub fn reader(self: &Arc<Self>, range: Range<u64>) -> ObjectReader {
        let end = range.end.min(self.size);
        let reserved = end.saturating_sub(range.start).min(3 * RANGE_BYTES);
        self.ranges.add_reader(reserved);
        ObjectReader {
            object: self.clone(),
            end,
            reserved,
            taken: AtomicU64::new(0),
        }
    }
}

/// Reads an object, and fetches ahead of what it reads. Many threads may use one.
#[derive(Debug)]
pub struct ObjectReader {
    pub object: Arc<Object>,
    end: u64,
    reserved: u64,
    taken: AtomicU64,
}

impl ObjectReader {
    /// Fills `buffer` from `offset`, as far as its range goes.
    pub fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        let Object { origin, ranges, .. } = &*self.object;
        let end = offset.saturating_add(buffer.len() as u64).min(self.end);
        if end <= offset {
            return Ok(0);
        }
        let covering = ranges.request(origin, offset..end, self.end.min(offset + LEAST_BYTES));
        let taken = self.taken.fetch_add(end - offset, Relaxed) + end - offset;
        if taken > GLANCE_BYTES {
            let ahead = (AHEAD_FACTOR * taken)
                .min(ranges.reader_share())
                .max(RANGE_BYTES);
            self.object
                .fetch(end..self.end.min((end + ahead).next_multiple_of(RANGE_BYTES)));
        }
        for (start, pending) in covering {
            let bytes = pending.wait().as_ref().map_err(Failure::clone)?;
            let from = start.max(offset);
            let to = end.min(start + bytes.len() as u64);
            buffer[(from - offset) as usize..(to - offset) as usize]
                .copy_from_slice(&bytes[(from - start) as usize..(to - start) as usize]);
        }
        Ok((end - offset) as usize)
    }
}

impl Drop for ObjectReader {
    fn drop(&mut self) {
        self.object.ranges.remove_reader(self.reserved);
    }
}

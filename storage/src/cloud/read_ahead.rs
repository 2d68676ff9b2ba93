//! How far fetching runs ahead of reading.

use super::network::MOST_REQUESTS;
use super::ranges::AHEAD_BYTES;
use std::collections::VecDeque;

/// Twice the requests that run at once, so that none waits to be asked for.
const MOST_ITEMS: usize = 2 * MOST_REQUESTS;

/// The next items of a sequence, such as files or row groups, that have been asked for.
#[derive(Debug)]
pub struct ReadAhead {
    /// The bytes of each.
    sizes: VecDeque<u64>,
    bytes: u64,
    most_items: usize,
    most_bytes: u64,
}

impl Default for ReadAhead {
    fn default() -> Self {
        Self::one_of(1)
    }
}

impl ReadAhead {
    /// One of so many that move side by side.
    pub fn one_of(count: usize) -> Self {
        let most_items = MOST_ITEMS.div_ceil(count);
        let most_bytes = AHEAD_BYTES / count as u64;
        Self {
            sizes: VecDeque::new(),
            bytes: 0,
            most_items,
            most_bytes,
        }
    }

    /// One for a reader that wants about `bytes` in all.
    pub fn of_bytes(bytes: u64) -> Self {
        Self {
            most_bytes: bytes.min(AHEAD_BYTES),
            ..Self::default()
        }
    }

    /// Moves on to the first of `upcoming`, and asks for as many as fit. `fetch` says how many bytes an item takes.
    pub fn advance<T>(
        &mut self,
        upcoming: impl IntoIterator<Item = T>,
        mut fetch: impl FnMut(T) -> u64,
    ) {
        self.bytes -= self.sizes.pop_front().unwrap_or(0);
        for item in upcoming.into_iter().skip(self.sizes.len()) {
            if self.sizes.len() >= self.most_items
                || (self.bytes >= self.most_bytes && !self.sizes.is_empty())
            {
                break;
            }
            let size = fetch(item);
            self.sizes.push_back(size);
            self.bytes += size;
        }
    }
}

//! In a shuffled join, the side that is mapped first leaves a Bloom filter of its keys, and the other side drops the
//! rows that it rules out before they are shuffled.

use crate::bloom;
use mrql_runtime::prefetch;
use mrql_values::Arena;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

/// A low estimate of the rows must not make the filter useless.
const LEAST_WORDS: usize = 16 << 10;
/// A filter of up to so many words stays in the cache.
const CACHED_WORDS: usize = 32 << 10;

/// The keys of one side of a join. All threads share it.
pub struct KeyFilter {
    /// The side that fills it. All its branches must be mapped before any of the other's.
    pub side: usize,
    words: Vec<AtomicU64>,
}

impl KeyFilter {
    /// An empty filter for about so many `rows` of `side`, in at most `bytes`.
    pub fn new(side: usize, rows: f64, bytes: usize) -> Self {
        let words = bloom::words_for(rows as usize)
            .max(LEAST_WORDS)
            .min(bytes / size_of::<u64>())
            .max(1);
        Self {
            side,
            words: std::iter::repeat_with(AtomicU64::default)
                .take(words)
                .collect(),
        }
    }

    /// The rows of `side` that are needed, of those whose keys have these `hashes`.
    pub fn admit<'a>(&self, side: usize, hashes: &[u64], arena: &'a Arena) -> &'a [u32] {
        let word = |hash: u64| &self.words[bloom::scale(hash, self.words.len())];
        if self.words.len() > CACHED_WORDS {
            hashes.iter().for_each(|hash| prefetch(word(*hash)));
        }
        let is_known = |hash: u64| bloom::bits(hash) & !word(hash).load(Relaxed) == 0;
        if side == self.side {
            for hash in hashes.iter().filter(|hash| !is_known(**hash)) {
                word(*hash).fetch_or(bloom::bits(*hash), Relaxed);
            }
            return arena.alloc_slice_fill_iter(0..hashes.len() as u32);
        }
        crate::selection(hashes.len(), arena, |row| is_known(hashes[row]))
    }
}

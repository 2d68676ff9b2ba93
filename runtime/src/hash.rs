//! The hash of bytes.

/// Part of the history format, as is the algorithm.
const SEED: u64 = 0x6d72_716c;

/// XXH3-64 with a fixed seed: the same on every machine and in every release.
#[inline]
pub fn hash(bytes: &[u8]) -> u64 {
    xxhash_rust::xxh3::xxh3_64_with_seed(bytes, SEED)
}

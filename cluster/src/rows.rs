//! Chunks of rows, as they pass from one job to the next.

use mrql_engine::rows::decode;
use mrql_values::{Arena, Batch};

/// The length of the first `wanted` rows of `chunk`, which have `width` columns. Those found are taken off `wanted`.
pub fn first_rows(chunk: &[u8], width: usize, wanted: &mut u64) -> usize {
    let (mut rest, arena) = (chunk, Arena::new());
    while *wanted > 0 && !rest.is_empty() {
        let most = (*wanted).min(Batch::ROWS as u64) as usize;
        *wanted -= decode(&mut rest, width, most, &arena).rows() as u64;
    }
    chunk.len() - rest.len()
}

/// The rows of `chunk`, which have `width` columns, as `encode` spells them.
pub fn respell(chunk: &[u8], width: usize, encode: impl Fn(&Batch<'_>, &mut Vec<u8>)) -> Vec<u8> {
    let (mut rest, mut arena, mut bytes) = (chunk, Arena::new(), Vec::new());
    while !rest.is_empty() {
        let mut left = rest;
        encode(&decode(&mut left, width, Batch::ROWS, &arena), &mut bytes);
        rest = &rest[rest.len() - left.len()..];
        arena.reset();
    }
    bytes
}

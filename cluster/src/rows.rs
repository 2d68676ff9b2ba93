//! Chunks of rows, as they pass from one job to the next.

use mrql_values::{Arena, Batch, columnar};

/// The rows of `chunk` as `encode` spells them.
pub fn respell(chunk: &[u8], encode: impl Fn(&Batch<'_>, &mut Vec<u8>)) -> Vec<u8> {
    let (mut arena, mut bytes) = (Arena::new(), Vec::new());
    for batch in columnar::batches(chunk) {
        encode(&batch.decode(&arena), &mut bytes);
        arena.reset();
    }
    bytes
}

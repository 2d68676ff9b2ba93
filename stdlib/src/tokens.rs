//! Splits text at ASCII white space, 64 bytes at a time.

use mrql_formats::{Arena, Value};

/// Space, or one of tab, line feed, vertical tab, form feed and carriage return.
#[inline(always)]
fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t'..=b'\r')
}

/// Finds tokens without a branch for each byte.
#[derive(Default)]
pub struct Tokenizer {
    /// A bit for each position at which a token starts or ends.
    edges: Vec<u64>,
}

impl Tokenizer {
    /// The runs of `text` that hold no white space.
    #[inline]
    pub fn split<'a>(&mut self, text: &'a str, arena: &'a Arena) -> &'a [Value<'a>] {
        if text.len() >= 64 {
            return self.split_long(text, arena);
        }
        let inside = token_bits(text.as_bytes(), 0);
        let (mut starts, mut ends) = (inside & !(inside << 1), !inside & inside << 1);
        arena.alloc_slice_fill_with(starts.count_ones() as usize, |_| {
            // SAFETY: starts and ends alternate, and each is an end of the text or beside an ASCII byte in it.
            Value::text(unsafe { text.get_unchecked(take_lowest(&mut starts)..take_lowest(&mut ends)) })
        })
    }

    #[inline(never)]
    fn split_long<'a>(&mut self, text: &'a str, arena: &'a Arena) -> &'a [Value<'a>] {
        self.edges.clear();
        let (mut carry, mut count) = (0, 0);
        for start in (0..=text.len()).step_by(64) {
            let inside = token_bits(text.as_bytes(), start);
            let edges = inside ^ (inside << 1 | carry);
            carry = inside >> 63;
            count += edges.count_ones() as usize;
            self.edges.push(edges);
        }
        let (mut block, mut edges) = (0, self.edges[0]);
        let mut next_edge = || {
            while edges == 0 {
                block += 1;
                edges = self.edges[block];
            }
            64 * block + take_lowest(&mut edges)
        };
        arena.alloc_slice_fill_with(count / 2, |_| {
            let (start, end) = (next_edge(), next_edge());
            // SAFETY: edges ascend, and each is an end of the text or beside an ASCII byte in it.
            Value::text(unsafe { text.get_unchecked(start..end) })
        })
    }
}

#[inline(always)]
fn take_lowest(bits: &mut u64) -> usize {
    let position = bits.trailing_zeros() as usize;
    *bits &= bits.wrapping_sub(1);
    position
}

/// A bit for each of the 64 bytes from `start` that exists and is not white space.
///
/// Lengths are unpredictable, so loads that would pass the end are moved back to overlap, not skipped.
#[inline(always)]
fn token_bits(text: &[u8], start: usize) -> u64 {
    let Some(last) = text.len().checked_sub(16) else { return short_token_bits(text) };
    (0..4).fold(0, |bits, lane| {
        let wanted = start + 16 * lane;
        let offset = wanted.min(last);
        let found = text[offset..].first_chunk().map_or(0, lane_token_bits);
        bits | found >> (wanted - offset).min(16) << (16 * lane)
    })
}

#[inline(always)]
fn short_token_bits(text: &[u8]) -> u64 {
    let (Some(head), Some(tail)) = (text.first_chunk(), text.last_chunk()) else {
        return text.iter().rev().fold(0, |bits, byte| bits << 1 | u64::from(!is_space(*byte)));
    };
    let both = u128::from(u64::from_le_bytes(*tail)) << 64 | u128::from(u64::from_le_bytes(*head));
    let found = lane_token_bits(&both.to_le_bytes());
    found & 0xFF | found >> 8 << (text.len() - 8)
}

#[cfg(target_arch = "x86_64")]
#[inline(always)]
fn lane_token_bits(lane: &[u8; 16]) -> u64 {
    use std::arch::x86_64::*;
    // SAFETY: every x86-64 processor has SSE2, and the unaligned load reads the array's 16 bytes.
    let spaces = unsafe {
        let bytes = _mm_loadu_si128(lane.as_ptr().cast());
        let above_tab = _mm_sub_epi8(bytes, _mm_set1_epi8(9));
        let controls = _mm_cmpeq_epi8(_mm_min_epu8(above_tab, _mm_set1_epi8(4)), above_tab);
        _mm_movemask_epi8(_mm_or_si128(controls, _mm_cmpeq_epi8(bytes, _mm_set1_epi8(32))))
    };
    u64::from(!(spaces as u16))
}

#[cfg(not(target_arch = "x86_64"))]
#[inline(always)]
fn lane_token_bits(lane: &[u8; 16]) -> u64 {
    // The comparison vectorises, and the product gathers eight bytes' low bits into its top byte.
    let flags = u128::from_le_bytes(lane.map(|byte| u8::from(!is_space(byte))));
    let gather = |half: u64| half.wrapping_mul(0x0102_0408_1020_4080) >> 56;
    gather(flags as u64) | gather((flags >> 64) as u64) << 8
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 1000, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn tokens_are_those_of_a_plain_split(text in "[ab \t\n\x0B\x0C\r\x08\x0Eé\u{a0}]{0,200}|[a-z]{60,130} ?") {
            let arena = Arena::new();
            let found: Vec<_> = Tokenizer::default().split(&text, &arena).iter().map(|token| token.as_str()).collect();
            let plain = text.split(|c: char| c.is_ascii() && is_space(c as u8)).filter(|token| !token.is_empty());
            prop_assert_eq!(found, plain.collect::<Vec<_>>());
        }
    }
}

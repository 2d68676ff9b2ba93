//! Finds the words of a line, 64 bytes at a time.

use mrql_values::simd::Vector;

pub(super) const BLANKS: [char; 3] = [' ', '\t', '\r'];

/// Where the words of one line start and end.
#[derive(Default)]
pub(super) struct Words(Vec<u32>);

impl Words {
    /// Finds those of the line at `at`, if it has `count` of them and no quote, and gives where the next line starts.
    #[inline(always)]
    pub fn find<B: Vector>(&mut self, bytes: &[u8], mut at: usize, count: usize) -> Option<usize> {
        self.0.resize(2 * count + 64, 0);
        let mut found = 0;
        let mut is_in_word = 0;
        while at < bytes.len() && found <= 2 * count {
            let block = B::at(bytes, at);
            let feeds = block.equal(b'\n');
            // All up to the first line feed, and that too.
            let in_line = feeds ^ feeds.wrapping_sub(1);
            if block.equal(b'"') & in_line != 0 {
                return None;
            }
            let letters = !(feeds | block.equal(b' ') | block.equal(b'\t') | block.equal(b'\r'));
            let edges = (letters ^ (letters << 1 | is_in_word)) & in_line;
            found += B::flatten::<16>(edges, at, &mut self.0[found..]);
            if feeds != 0 {
                return (found == 2 * count).then_some(at + feeds.trailing_zeros() as usize + 1);
            }
            is_in_word = letters >> 63;
            at += 64;
        }
        None
    }

    #[inline(always)]
    pub fn get<'a>(&self, text: &'a str, place: usize) -> &'a str {
        &text[self.0[2 * place] as usize..self.0[2 * place + 1] as usize]
    }
}

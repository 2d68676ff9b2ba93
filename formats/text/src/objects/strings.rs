//! Objects whose values are all strings without escapes, which their quotes alone take apart.
//!
//! The journal has its keys in a new order in each row, so no stencil fits and no next key can be guessed. With the
//! quotes found first, the look-ups of the keys do not wait for each other.

use super::keys::Node;
use mrql_input::Rows;
use mrql_values::simd::{Vector, VectorLoop};
use std::ops::Range;

const MOST_QUOTES: usize = 4 * 128;

/// Reads the `record` of the chunk if it is such an object with no spaces. Else it may have set some of its values.
pub(super) struct ReadStrings<'r, 'a> {
    pub root: &'r mut Node,
    pub rows: &'r mut Rows<'a>,
    pub record: Range<usize>,
    /// Kept for its memory.
    pub quotes: &'r mut Vec<u32>,
}

impl VectorLoop for ReadStrings<'_, '_> {
    type Output = Option<()>;

    #[inline(always)]
    fn run<B: Vector>(self) -> Option<()> {
        let bytes = self.rows.text.as_bytes();
        let object = self.rows.text[self.record.clone()]
            .trim_end_matches([' ', '\t', '\r', '\n'])
            .as_bytes();
        let [b'{', .., b'"', b'}'] = object else {
            return None;
        };
        self.quotes.resize(MOST_QUOTES + 64, 0);
        let mut count = 0;
        for (at, part) in self.record.clone().step_by(64).zip(object.chunks(64)) {
            let (block, existing) = B::start_of(part);
            if (block.equal(b'\\') | block.between(0, 0x1f)) & existing != 0 || count > MOST_QUOTES
            {
                return None;
            }
            count += B::flatten::<12>(block.equal(b'"') & existing, at, &mut self.quotes[count..]);
        }
        let (members, []) = self.quotes[..count].as_chunks() else {
            return None;
        };
        let mut next = self.record.start + 1;
        let mut mark = b'{';
        let mut is_regular = true;
        for member in members {
            let [key_open, key_close, open, close] = member.map(|at| at as usize);
            is_regular &= (key_open == next) & (bytes[key_open - 1] == mark);
            is_regular &= (open == key_close + 2) & (bytes[key_close + 1] == b':');
            next = close + 2;
            mark = b',';
        }
        if !is_regular {
            return None;
        }
        self.root.read_strings(self.rows, members)
    }
}

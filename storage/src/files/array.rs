//! Marks where the elements of a top-level JSON array end, so that it can be cut into chunks like lines.

use mrql_values::simd::{Level, Vector, VectorLoop};
use std::io::Write;

/// The record separator, which JSON allows nowhere.
pub const ELEMENT_END: u8 = 0x1e;

#[derive(Default)]
pub(super) struct Nesting {
    pub in_array: bool,
    /// Brackets open inside the current element.
    depth: u64,
    in_string: bool,
    escaped: bool,
}

/// Where a byte calls for an [`ELEMENT_END`].
#[derive(Clone, Copy, Debug, PartialEq)]
enum Mark {
    InItsPlace,
    AfterIt,
}

impl Nesting {
    #[inline(always)]
    fn step(&mut self, byte: u8) -> Option<Mark> {
        if !self.in_string {
            self.in_string = byte == b'"';
            return self.step_outside_strings(byte);
        }
        // No string holds a line break, so an unclosed one spoils only its own element.
        self.in_string = std::mem::take(&mut self.escaped) || {
            self.escaped = byte == b'\\';
            !matches!(byte, b'"' | b'\n')
        };
        None
    }

    #[inline(always)]
    fn step_outside_strings(&mut self, byte: u8) -> Option<Mark> {
        match (byte, self.depth, self.in_array) {
            (b'[', 0, false) | (b',' | b']', 0, true) => {
                self.in_array = byte != b']';
                return Some(Mark::InItsPlace);
            }
            (b'}', 1, false) => {
                self.depth = 0;
                return Some(Mark::AfterIt);
            }
            (b'[' | b'{', ..) => self.depth += 1,
            (b']' | b'}', ..) => self.depth = self.depth.saturating_sub(1),
            _ => {}
        }
        None
    }

    /// The same for up to 64 bytes. `found` is given the place of each mark among them.
    #[inline(always)]
    fn step_block<B: Vector>(&mut self, bytes: &[u8], mut found: impl FnMut(usize, Mark)) {
        let block = B::at(bytes, 0);
        let inside = B::prefix_xor(block.equal(b'"')) ^ u64::from(self.in_string).wrapping_neg();
        if self.escaped || (block.equal(b'\\') | block.equal(b'\n')) & inside != 0 {
            for (at, byte) in bytes.iter().enumerate() {
                self.step(*byte)
                    .into_iter()
                    .for_each(|mark| found(at, mark));
            }
            return;
        }
        let brackets =
            block.equal(b'[') | block.equal(b']') | block.equal(b'{') | block.equal(b'}');
        let (commas, mut unseen) = (block.equal(b','), !inside);
        while let wanted @ 1.. = unseen & (brackets | if self.depth == 0 { commas } else { 0 }) {
            let at = wanted.trailing_zeros() as usize;
            unseen &= !1 << at;
            self.step_outside_strings(bytes[at])
                .into_iter()
                .for_each(|mark| found(at, mark));
        }
        self.in_string = inside >> 63 != 0;
    }
}

impl Nesting {
    /// Appends `text` to `out` with its marks, up to the end of an array at the top, and gives how much it has taken.
    pub fn mark(&mut self, text: &[u8], out: &mut impl Write) -> usize {
        Level::Best.run(Marking {
            nesting: self,
            text,
            out,
        })
    }
}

/// The length of the array that starts `text`, if it ends there.
pub(super) fn array_length(text: &[u8]) -> Option<usize> {
    let mut nesting = Nesting::default();
    let length = nesting.mark(text, &mut std::io::sink());
    (!nesting.in_array).then_some(length)
}

struct Marking<'a, W> {
    nesting: &'a mut Nesting,
    text: &'a [u8],
    out: &'a mut W,
}

impl<W: Write> VectorLoop for Marking<'_, W> {
    type Output = usize;

    #[inline(always)]
    fn run<B: Vector>(self) -> usize {
        let Self { nesting, text, out } = self;
        let mut append = |bytes: &[u8]| out.write_all(bytes).expect("there is room");
        let mut copied = 0;
        let mut has_closed = false;
        for (start, block) in (0..).step_by(64).zip(text.chunks(64)) {
            nesting.step_block::<B>(block, |at, mark| {
                if !has_closed {
                    let kept = start + at + usize::from(matches!(mark, Mark::AfterIt));
                    append(&text[copied..kept]);
                    append(&[ELEMENT_END]);
                    copied = start + at + 1;
                    has_closed = block[at] == b']';
                }
            });
            if has_closed {
                *nesting = Nesting::default();
                return copied;
            }
        }
        append(&text[copied..]);
        text.len()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    struct InBlocks<'t>(&'t [u8], usize);

    impl VectorLoop for InBlocks<'_> {
        type Output = Vec<(usize, Mark)>;

        fn run<B: Vector>(self) -> Self::Output {
            let (mut nesting, mut marks) = (Nesting::default(), Vec::new());
            for (start, block) in (0..).step_by(self.1).zip(self.0.chunks(self.1)) {
                nesting.step_block::<B>(block, |at, mark| marks.push((start + at, mark)));
            }
            marks
        }
    }

    #[test]
    fn blocks_have_the_marks_of_their_bytes() {
        const PIECES: [&str; 12] = [
            "[", "]", "{", "}", ",", ",", "\"a,]\"", "\"{\"", "1234567", "\"", "\\", "\n",
        ];
        let mut random = fastrand::Rng::with_seed(1);
        for kinds in (9..=PIECES.len()).cycle().take(800) {
            let text = String::from_iter((0..90).map(|_| PIECES[random.usize(..kinds)]));
            let mut nesting = Nesting::default();
            let steps = text
                .bytes()
                .enumerate()
                .filter_map(|(at, byte)| Some((at, nesting.step(byte)?)));
            let expected = Vec::from_iter(steps);
            for (level, size) in [
                (Level::Best, 64),
                (Level::Middle, 37),
                (Level::Portable, 64),
            ] {
                assert_eq!(
                    level.run(InBlocks(text.as_bytes(), size)),
                    expected,
                    "{text}"
                );
            }
        }
    }
}

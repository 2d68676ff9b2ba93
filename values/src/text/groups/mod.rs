//! Reads a group of fields with one set of vector instructions.
//!
//! Each field becomes a few words, and the arithmetic on those has no branch and no table, so that the compiler can
//! give each field a lane. A field of another shape is left to a parser of single fields.

mod moments;
mod numbers;

pub use moments::{AlikeMoments, DATE_WORDS, TIME_WORDS};
pub use numbers::{ShortDecimals, ShortInts};

/// So many fields are read together.
const GROUP: usize = 32;

/// Reads fields of one shape, each of which is loaded as `WORDS` words.
pub trait GroupReader<const WORDS: usize>: Copy {
    /// The words of the field of `length` bytes at `start`, unless they reach out of `bytes`.
    fn load(self, bytes: &[u8], start: usize, length: usize) -> Option<[u64; WORDS]>;

    /// The value of a field, and anything but zero if it has another shape. An empty field has.
    fn read(self, words: [u64; WORDS], length: u64) -> (u64, u64);

    /// Fills `values` from the starts and lengths in `bytes` that `span` gives. The rows that it does not read are
    /// written to the start of `unread`, in order, and counted.
    #[inline(always)]
    fn fill(
        self,
        bytes: &[u8],
        span: impl Fn(usize) -> (usize, usize),
        values: &mut [u64],
        unread: &mut [u32],
    ) -> usize {
        let (rows, mut done, mut count) = (values.len(), 0, 0);
        let (mut words, mut lengths, mut faults) = ([[0; GROUP]; WORDS], [0; GROUP], [0; GROUP]);
        for group in values.as_chunks_mut::<GROUP>().0 {
            for at in 0..GROUP {
                let (start, length) = span(done + at);
                lengths[at] = length as u64;
                match self.load(bytes, start, length) {
                    Some(loaded) => (0..WORDS).for_each(|word| words[word][at] = loaded[word]),
                    None => lengths[at] = 0,
                }
            }
            let (mut read, mut any_fault) = ([0; GROUP], 0);
            for at in 0..GROUP {
                (read[at], faults[at]) =
                    self.read(std::array::from_fn(|word| words[word][at]), lengths[at]);
                any_fault |= faults[at];
            }
            *group = read;
            if any_fault != 0 {
                for (row, fault) in (done as u32..).zip(&faults) {
                    unread[count] = row;
                    count += usize::from(*fault != 0);
                }
            }
            done += GROUP;
            if 2 * count > done {
                break;
            }
        }
        count + list_rows(done..rows, &mut unread[count..])
    }
}

/// Writes the numbers of `rows` to the start of `out`, and counts them.
#[inline(always)]
pub fn list_rows(rows: std::ops::Range<usize>, out: &mut [u32]) -> usize {
    let listed = &mut out[..rows.len()];
    for (at, row) in listed.iter_mut().enumerate() {
        *row = (rows.start + at) as u32;
    }
    rows.len()
}

#[inline(always)]
const fn each_byte(byte: u8) -> u64 {
    u64::from_le_bytes([byte; 8])
}

/// The top bit of each byte that is above 9. After one that is not ASCII, more may be set.
#[inline(always)]
fn above_nine(bytes: u64) -> u64 {
    (bytes.wrapping_add(each_byte(0x80 - 10)) | bytes) & each_byte(0x80)
}

/// In each byte, the number that its digit makes with the next.
#[inline(always)]
fn pairs(digits: u64) -> u64 {
    digits.wrapping_mul(10).wrapping_add(digits >> 8)
}

/// The number of eight digits, whose last is the highest byte.
#[inline(always)]
fn eight_digits(digits: u64) -> u64 {
    let twos = pairs(digits) & 0x00ff_00ff_00ff_00ff;
    let fours = (twos * 100 + (twos >> 16)) & 0x0000_ffff_0000_ffff;
    (fours & 0xffff) * 10_000 + (fours >> 32)
}

/// What `reader` makes of `text`, with `around` on both sides of it.
#[cfg(test)]
fn read_one<const WORDS: usize>(
    reader: impl GroupReader<WORDS>,
    text: &str,
    around: &str,
) -> Option<i64> {
    let bytes = format!("{around}{text}{around}").into_bytes();
    let (mut values, mut unread) = ([0; GROUP + 1], [0; GROUP + 1]);
    let count = reader.fill(
        &bytes,
        |_| (around.len(), text.len()),
        &mut values,
        &mut unread,
    );
    assert_eq!(unread[count - 1], GROUP as u32);
    (count == 1).then_some(values[GROUP - 1] as i64)
}

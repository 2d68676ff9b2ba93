//! The bytes of a column's texts, one after the other. A *span* is one word with the start and the length of one.

/// So many bytes can be read or written at once from the start of any span.
pub(super) const SLACK: usize = 32;
const STEP: usize = 4096;
const LARGEST_GROWTH: usize = 16 << 20;

#[inline(always)]
pub(super) fn span(start: usize, length: usize) -> u64 {
    (length as u64) << 32 | start as u64
}

#[inline(always)]
pub(super) fn start(span: u64) -> usize {
    span as u32 as usize
}

#[inline(always)]
pub(super) fn length(span: u64) -> usize {
    (span >> 32) as usize
}

/// Copies `length` bytes, and perhaps some after them. Both sides have [`SLACK`].
#[inline(always)]
pub(super) fn copy(from: &[u8], to: &mut [u8], length: usize) {
    if length <= SLACK {
        to[..SLACK].copy_from_slice(&from[..SLACK]);
    } else {
        to[..length].copy_from_slice(&from[..length]);
    }
}

/// Bytes with [`SLACK`] after them, so that a short text takes one copy of a fixed size.
pub(crate) struct Bytes {
    all: Vec<u8>,
    used: usize,
}

impl Bytes {
    pub fn new() -> Self {
        Self {
            all: vec![0; SLACK],
            used: 0,
        }
    }

    pub fn as_slice(&self) -> &[u8] {
        &self.all[..self.used]
    }

    pub fn with_slack(&self) -> &[u8] {
        &self.all
    }

    pub fn clear(&mut self) {
        self.used = 0;
    }

    /// Adds so many bytes, and gives them with the slack. What they hold is left over from earlier.
    #[inline(always)]
    pub fn grow(&mut self, count: usize) -> &mut [u8] {
        let start = self.used;
        self.used += count;
        if self.used + SLACK > self.all.len() {
            self.make_room();
        }
        &mut self.all[start..self.used + SLACK]
    }

    #[cold]
    fn make_room(&mut self) {
        // Fresh pages are the main cost of growing, and room that is never written takes none.
        if self.used + SLACK + STEP > self.all.capacity() {
            self.all.reserve((3 * self.used).min(LARGEST_GROWTH));
        }
        self.all
            .resize((self.used + SLACK).next_multiple_of(STEP), 0);
    }

    /// Appends `bytes`, and gives their span.
    #[inline(always)]
    pub fn push(&mut self, bytes: &[u8]) -> u64 {
        /// Copies `N` to twice `N` bytes. Two copies of a fixed size cost less than a call.
        #[inline(always)]
        fn overlapping<const N: usize>(from: &[u8], to: &mut [u8]) {
            to[..N].copy_from_slice(&from[..N]);
            to[from.len() - N..][..N].copy_from_slice(&from[from.len() - N..]);
        }
        let (start, to) = (self.used, self.grow(bytes.len()));
        match bytes.len() {
            4..=8 => overlapping::<4>(bytes, to),
            9..=16 => overlapping::<8>(bytes, to),
            17..=32 => overlapping::<16>(bytes, to),
            33..=64 => overlapping::<32>(bytes, to),
            length => to[..length].copy_from_slice(bytes),
        }
        span(start, bytes.len())
    }

    /// Panics unless spans can reach all of it.
    pub fn check_size(&self) {
        assert!(u32::try_from(self.used).is_ok(), "a column is under 4 GiB");
    }

    #[inline(always)]
    pub fn get(&self, span: u64) -> &[u8] {
        &self.all[start(span)..][..length(span)]
    }

    /// `N` bytes from `start` on, which may go past the end of their text.
    #[inline(always)]
    pub fn window<const N: usize>(&self, start: usize) -> [u8; N] {
        *self.all[start..]
            .first_chunk()
            .expect("there is slack after every text")
    }

    /// A text of up to sixteen bytes as a number, with zeroes after its end.
    #[inline(always)]
    pub fn short(&self, span: u64) -> u128 {
        static MASKS: [u128; 32] = {
            let (mut masks, mut length) = ([u128::MAX; 32], 0);
            while length < 16 {
                masks[length] = (1 << (8 * length)) - 1;
                length += 1;
            }
            masks
        };
        u128::from_le_bytes(self.window(start(span))) & MASKS[length(span) % MASKS.len()]
    }
}

//! A column of a table as the places of its fields in the chunk, from which it is converted with no step between.

/// Every `width`th field of some rows.
#[derive(Clone, Copy)]
pub struct Spans<'r, 'a> {
    text: &'a str,
    starts: &'r [u32],
    width: usize,
    rows: usize,
}

impl<'r, 'a> Spans<'r, 'a> {
    /// # Safety
    /// For each of `rows`, `starts` has the start of its field at `row * width` and then that of the next field. What
    /// lies between, less its last byte, is a part of `text` that starts and ends between characters.
    #[inline]
    pub unsafe fn new(text: &'a str, starts: &'r [u32], width: usize, rows: usize) -> Self {
        Self {
            text,
            starts,
            width,
            rows,
        }
    }

    /// Gives where the field of a row starts in the chunk, and its length. What it holds can stay in registers.
    #[inline(always)]
    pub fn finder(self) -> impl Fn(usize) -> (usize, usize) {
        let Self {
            starts,
            width,
            rows,
            ..
        } = self;
        #[inline(always)]
        move |row| {
            assert!(row < rows);
            // SAFETY: the promise made to `new`.
            let [start, next] =
                [0, 1].map(|field| unsafe { *starts.get_unchecked(row * width + field) } as usize);
            (start, next - 1 - start)
        }
    }

    #[inline(always)]
    pub fn text(self, row: usize) -> &'a str {
        let (start, length) = self.finder()(row);
        // SAFETY: the promise made to `new`.
        unsafe { self.text.get_unchecked(start..start + length) }
    }

    /// Whether some field starts with `byte`, which is no delimiter.
    #[inline]
    pub fn any_starts_with(self, byte: u8) -> bool {
        (0..self.rows).fold(false, |found, row| {
            found | (self.text.as_bytes()[self.finder()(row).0] == byte)
        })
    }
}

//! The place of a row in its input, which depends on nothing but that input.

use std::ops::Add;

/// Positions ascend in input order, with gaps. None is negative as an `i64`.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
pub struct Position(u64);

impl Position {
    const ROW_BITS: u32 = 32;
    const FILE_ROW_BITS: u32 = 40;
    /// How many parts an input may have.
    pub const PARTS: u64 = 1 << (63 - Self::ROW_BITS);
    /// How many ranks there are for files.
    pub(crate) const RANKS: u64 = 1 << (63 - Self::FILE_ROW_BITS);

    /// That of the first row of a part.
    pub(crate) fn of_part(part: u64) -> Self {
        Self(part << Self::ROW_BITS)
    }

    /// Under `--incremental`, that of the start of the file with this rank.
    pub(crate) fn of_file(rank: u64) -> Self {
        Self(rank << Self::FILE_ROW_BITS)
    }

    pub(crate) fn word(self) -> u64 {
        self.0
    }
}

impl Add<u64> for Position {
    type Output = Self;

    fn add(self, rows: u64) -> Self {
        Self(self.0 + rows)
    }
}

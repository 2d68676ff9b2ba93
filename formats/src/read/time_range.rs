//! The times that some rows have in one column.

use mrql_values::{Arena, Array};
use serde::{Deserialize, Serialize};

/// The times or dates that some rows have in one column.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct TimeRange {
    /// The least and the greatest, unless all are null.
    pub ends: Option<[i64; 2]>,
    /// Whether any is null.
    pub has_null: bool,
}

impl TimeRange {
    pub(crate) fn of<'a>(column: &Array<'a>, arena: &'a Arena) -> Self {
        let column = column.flatten(arena);
        let widen =
            |[least, most]: [i64; 2], word: u64| [least.min(word as i64), most.max(word as i64)];
        let words = column.words().iter().copied();
        let none = [i64::MAX, i64::MIN];
        let [least, most] = match column.validity() {
            None => words.fold(none, widen),
            Some(_) => (0..)
                .zip(words)
                .filter(|(row, _)| !column.is_null(*row))
                .map(|it| it.1)
                .fold(none, widen),
        };
        let has_null =
            column.validity().is_some() && (0..column.len()).any(|row| column.is_null(row));
        Self {
            ends: (least <= most).then_some([least, most]),
            has_null,
        }
    }

    /// The range of these rows and those of `other` together.
    pub(crate) fn join(self, other: Self) -> Self {
        let both = self
            .ends
            .zip(other.ends)
            .map(|(own, other)| [own[0].min(other[0]), own[1].max(other[1])]);
        Self {
            ends: both.or(self.ends).or(other.ends),
            has_null: self.has_null || other.has_null,
        }
    }
}

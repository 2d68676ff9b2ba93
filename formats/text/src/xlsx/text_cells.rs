//! Which columns stay text, although CSV would read their cells as numbers or dates.
//!
//! A column of text cells does. So does one that also has other cells, if reading a text cell as a number would change how
//! it is shown. Either still has the meaning that it spells.

use calamine::DataRef;

/// The last lines of the unpacked sheet, from 0, in which a column has each kind of cell.
#[derive(Clone, Copy, Default)]
pub(super) struct LastCells {
    typed: Option<u64>,
    respelled: Option<u64>,
}

impl LastCells {
    pub fn observe(&mut self, value: &DataRef<'_>, line: u64) {
        match text_of(value) {
            Some(text) if is_respelled(text.trim_ascii()) => self.respelled = Some(line),
            Some(_) => {}
            None if matches!(value, DataRef::Empty | DataRef::Error(_)) => {}
            None => self.typed = Some(line),
        }
    }

    /// The kinds of cell after the first `lines`.
    pub fn below(self, lines: u64) -> CellKinds {
        CellKinds {
            has_typed: self.typed >= Some(lines),
            has_respelled: self.respelled >= Some(lines),
        }
    }
}

/// The kinds of cell that a column has below its header.
#[derive(Clone, Copy, Default)]
pub(super) struct CellKinds {
    /// A number, a date or a truth value.
    has_typed: bool,
    /// Text such as `3.10`, which is not written as its number would be.
    has_respelled: bool,
}

impl CellKinds {
    pub fn absorb(&mut self, other: Self) {
        self.has_typed |= other.has_typed;
        self.has_respelled |= other.has_respelled;
    }

    pub fn stays_text(self) -> bool {
        !self.has_typed || self.has_respelled
    }
}

pub(super) fn text_of<'v>(value: &'v DataRef<'_>) -> Option<&'v str> {
    match value {
        DataRef::SharedString(text) => Some(text),
        DataRef::String(text) => Some(text),
        _ => None,
    }
}

fn is_respelled(text: &str) -> bool {
    match (text.parse::<i64>(), text.parse::<f64>()) {
        (Ok(int), _) => int.to_string() != text,
        (_, Ok(float)) => float.is_finite() && float.to_string() != text,
        _ => false,
    }
}

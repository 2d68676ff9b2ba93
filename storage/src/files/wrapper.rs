//! A JSON object whose only key holds an array of objects, as in `{"Records": [{…}, {…}]}`. The elements are its rows.

use super::array::array_length;
use mrql_values::json::scan::{key_end, skip_space};

/// AWS wraps its events under this key, and files of those are often joined.
const RECORDS: &[u8] = b"\"Records\"";

/// The start of such an object.
#[derive(Clone, Debug, PartialEq)]
pub struct ArrayWrapper {
    /// With its quotes.
    key: Vec<u8>,
    /// Where its array starts.
    pub bracket: usize,
}

/// What the start of a text shows.
#[derive(Debug, PartialEq)]
pub enum Wrapped {
    No,
    /// It starts as one, and ends before its object does, or right after that.
    SoFar(ArrayWrapper),
    /// One with the key `Records`, and then another.
    Repeatedly(ArrayWrapper),
}

impl ArrayWrapper {
    /// The one that `text` starts with, whatever follows its first element.
    pub fn starting(text: &[u8]) -> Option<Self> {
        let wrapper = Self::up_to_bracket(text)?;
        matches!(
            text.get(skip_space(text, wrapper.bracket + 1))?,
            b'{' | b']'
        )
        .then_some(wrapper)
    }

    pub(super) fn up_to_bracket(text: &[u8]) -> Option<Self> {
        let after = |at: usize, mark: u8| {
            let at = skip_space(text, at);
            (text.get(at) == Some(&mark)).then_some(at + 1)
        };
        let start = skip_space(text, after(0, b'{')?);
        let (end, _) = key_end(text, start)?;
        Some(Self {
            key: text[start..end].to_vec(),
            bracket: after(after(end, b':')?, b'[')? - 1,
        })
    }

    pub fn is_of_records(&self) -> bool {
        self.key == RECORDS
    }
}

impl Wrapped {
    pub fn of(text: &[u8]) -> Self {
        let Some(wrapper) = ArrayWrapper::starting(text) else {
            return Self::No;
        };
        let array = &text[wrapper.bracket..];
        let rest = array_length(array).map_or(&[][..], |length| array[length..].trim_ascii());
        let is_repeat =
            |next: &[u8]| ArrayWrapper::up_to_bracket(next).is_some_and(|it| it.is_of_records());
        match rest {
            [] | [b'}'] => Self::SoFar(wrapper),
            [b'}', next @ ..] if wrapper.is_of_records() && is_repeat(next) => {
                Self::Repeatedly(wrapper)
            }
            // The text may end inside the key of the next.
            [b'}', next @ ..] if wrapper.is_of_records() && !next.contains(&b':') => {
                Self::SoFar(wrapper)
            }
            _ => Self::No,
        }
    }
}

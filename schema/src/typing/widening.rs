//! The news that a guessed schema is too narrow.

use super::{Known, Reading, Typing, merge};
use crate::Place;
use mrql_values::Type;
use serde::{Deserialize, Serialize};
use std::fmt;

/// A value that does not fit its column's guessed type, or a key that the schema lacks.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Widening {
    /// The column that has to widen.
    pub column: String,
    /// The chunk that holds the value, where this process has read the source itself.
    pub part: Option<u64>,
    detail: Box<Detail>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Detail {
    place: Place,
    value: String,
    /// The evidence from the rest of the chunk too, for every column read, so that one restart does for many.
    seen: Vec<Known>,
    types: String,
    /// Whether a time that the format gives has nanoseconds.
    has_nanos: bool,
}

impl Widening {
    pub fn new(
        column: &str,
        place: Place,
        value: String,
        known: &[Known],
        seen: Vec<Known>,
    ) -> Self {
        let mut wider = known.to_vec();
        merge(&mut wider, &seen);
        let mut types = Vec::new();
        for (at, column) in wider.iter().enumerate() {
            let ty = match &column.typing {
                Typing::Text(guess) if guess.reading() == Reading::Undecided => Type::Text,
                typing => typing.ty(),
            };
            differences(
                &quoted(&column.name),
                known.get(at).map(|old| old.typing.ty()).as_ref(),
                &ty,
                &mut types,
            );
        }
        if types.is_empty() {
            types.push(format!("{} text", quoted(column)));
        }
        Self {
            column: column.to_owned(),
            part: None,
            detail: Box::new(Detail {
                place,
                value,
                seen,
                types: types.join(", "),
                has_nanos: false,
            }),
        }
    }

    /// The news that the time `value`, which the format has given, has nanoseconds.
    pub fn of_nanos(column: &str, place: Place, value: String) -> Self {
        let mut widening = Self::new(column, place, value, &[], Vec::new());
        widening.detail.has_nanos = true;
        widening
    }

    /// Whether the times that the format gives have to count nanoseconds.
    pub fn has_nanos(&self) -> bool {
        self.detail.has_nanos
    }

    /// The row that holds the value.
    pub fn place(&self) -> &Place {
        &self.detail.place
    }

    /// The same, for a row that has `lines` more before it.
    pub fn after(mut self, lines: u64) -> Self {
        self.detail.place.line += lines;
        self
    }

    /// The same, in a file that has this name now.
    pub fn in_file(mut self, name: &str) -> Self {
        name.clone_into(&mut self.detail.place.file);
        self
    }

    /// The same, with only the evidence on the columns that a scan reads.
    pub fn for_columns(mut self, is_read: impl Fn(&str) -> bool) -> Self {
        self.detail.seen.retain(|known| is_read(&known.name));
        self
    }

    /// Whether it is news to a source that has these columns.
    pub fn changes(&self, known: &[Known]) -> bool {
        self.has_nanos() || merge(&mut known.to_vec(), self.seen())
    }

    /// What would have avoided this.
    pub fn advice(&self) -> String {
        match &*self.detail {
            Detail {
                has_nanos: true, ..
            } => "save the input to a file first".to_owned(),
            Detail { types, .. } => format!("add `types: \"{types}\"` (`--types '{types}'`)"),
        }
    }

    pub fn seen(&self) -> &[Known] {
        &self.detail.seen
    }
}

impl fmt::Display for Widening {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Detail { place, value, .. } = &*self.detail;
        write!(
            f,
            "{place}: column `{}` holds {value}, unlike the rows that its type was guessed from",
            self.column
        )
    }
}

fn quoted(name: &str) -> String {
    if name.contains([',', '.']) {
        format!("`{name}`")
    } else {
        name.to_owned()
    }
}

/// Adds an item of `types:` for each place where `new` is wider than `old`.
fn differences(name: &str, old: Option<&Type>, new: &Type, items: &mut Vec<String>) {
    match (old, new) {
        _ if old == Some(new) => {}
        (Some(Type::Object(before)), Type::Object(fields)) => {
            for (key, ty) in fields {
                let old = before
                    .iter()
                    .find(|(other, _)| other == key)
                    .map(|(_, ty)| ty);
                differences(&format!("{name}.{key}"), old, ty, items);
            }
        }
        // A declared decimal or time would have to start again too.
        (_, Type::NanoTime | Type::NanoDuration) => items.push(format!("{name} text")),
        _ => {
            let ty = new.map_decimals(&|_| Type::Float);
            items.push(format!("{name} {}", ty.to_string().replace("null", "json")));
        }
    }
}

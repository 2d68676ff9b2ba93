//! What a query asks of a reader.

use mrql_values::{Constant, Type};
use serde::{Deserialize, Serialize};
use std::cmp::Ordering;

/// One column of the batches that a scan gives.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Field {
    /// A column of the schema, or any key if the schema is open.
    pub column: String,
    /// Keys inside a JSON object. Only the value at their end is checked against its type.
    pub path: Vec<String>,
    /// The type that the schema has for it.
    pub ty: Type,
    /// Whether the query names it, and does not only pass it on with all other columns.
    pub named: bool,
    /// Whether the query says that it may be missing.
    pub optional: bool,
    /// Whether it is not the text of the column, but its [meaning](crate::Caveat::Meaning). The text is an earlier field.
    pub is_meaning: bool,
    /// The names such as `a.b` that the query looks for in it. A key that spells one in a new way must widen the schema.
    pub dotted_names: Vec<String>,
}

impl Field {
    /// A whole column.
    pub fn new(column: &str, ty: Type) -> Self {
        Self {
            column: column.to_owned(),
            path: Vec::new(),
            ty,
            named: false,
            optional: false,
            is_meaning: false,
            dotted_names: Vec::new(),
        }
    }

    /// The text under `path` in a column.
    pub fn text(column: &str, path: &[String]) -> Self {
        Self {
            path: path.to_vec(),
            ..Self::new(column, Type::Text)
        }
    }

    /// The meaning of that text.
    pub fn meaning(column: &str, path: &[String], ty: Type) -> Self {
        Self {
            path: path.to_vec(),
            is_meaning: true,
            ..Self::new(column, ty)
        }
    }
}

/// How much of a row a query outputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Extent {
    /// Only what it names.
    Named,
    /// Every column, so a key that the schema lacks must widen it.
    WholeRow,
}

/// How a [`Bound`] compares a field, on the left, with its constant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Comparison {
    Less,
    LessOrEqual,
    Equal,
    GreaterOrEqual,
    Greater,
}

impl Comparison {
    /// Whether it may hold for one of some values, given how the least and the greatest compare with the constant.
    pub fn may_hold(self, least: Ordering, most: Ordering) -> bool {
        match self {
            Self::Less => least.is_lt(),
            Self::LessOrEqual => least.is_le(),
            Self::Equal => least.is_le() && most.is_ge(),
            Self::GreaterOrEqual => most.is_ge(),
            Self::Greater => most.is_gt(),
        }
    }
}

/// A condition that every wanted row meets. It lets a reader skip rows, and never obliges it to.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Bound {
    /// An index into the scan's fields.
    pub field: usize,
    /// How the field compares with `value`.
    pub comparison: Comparison,
    /// What it is compared with.
    pub value: Constant,
}

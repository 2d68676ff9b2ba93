//! What a query asks of a reader.

use mrql_values::{Constant, Type, json};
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
    /// What it gives of the value there.
    pub content: Content,
    /// The names such as `a.b` that the query looks for in it. A key that spells one in a new way must widen the schema.
    pub dotted_names: Vec<String>,
}

/// What a [`Field`] gives. All but the value come with an earlier field that has the value.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Content {
    /// The value itself.
    Value,
    /// The [meaning](crate::Caveat::Meaning) of its text.
    Meaning,
    /// Only nulls. The value is a list, and the text under these keys of each element is checked against its meaning.
    ElementCheck(Vec<String>),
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
            content: Content::Value,
            dotted_names: Vec::new(),
        }
    }

    /// The text under `path` in this whole column, or else the first list on the way to it.
    pub fn holder_of(&self, path: &[String]) -> Self {
        let mut holder = self.clone();
        for key in path {
            let Some(ty) = json::shape::key_type(&holder.ty, key) else {
                break;
            };
            holder.ty = ty.clone();
            holder.path.push(key.clone());
        }
        holder
    }

    /// The field that checks the text under `path` in this whole column against its meaning, which is a `ty`.
    pub fn meaning_of(&self, path: &[String], ty: Type) -> Self {
        let holder = self.holder_of(path);
        let (content, ty) = match holder.ty {
            Type::List(_) => {
                let keys = path[holder.path.len()..].to_vec();
                (Content::ElementCheck(keys), Type::Null)
            }
            _ => (Content::Meaning, ty),
        };
        Self {
            path: holder.path,
            content,
            ..Self::new(&self.column, ty)
        }
    }

    /// The keys that lead to the text whose meaning it checks, if it checks one.
    pub fn path_of_meaning(&self) -> Option<Vec<String>> {
        match &self.content {
            Content::Value => None,
            Content::Meaning => Some(self.path.clone()),
            Content::ElementCheck(keys) => Some([&self.path[..], keys].concat()),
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

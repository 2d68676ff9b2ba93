//! What a column holds, whichever arrays it comes in.

use super::LeafType;
use mrql_values::Type;

/// The structure of a column's values.
#[derive(Clone)]
pub(crate) enum Shape {
    Leaf(LeafType),
    Struct(Vec<(String, Shape)>),
    List(Box<Shape>),
    /// Its keys and its values.
    Map(Box<[Shape; 2]>),
}

impl Shape {
    pub fn ty(&self) -> Type {
        match self {
            Self::Leaf(meaning) => meaning.ty(),
            Self::Struct(fields) => Type::Object(
                fields
                    .iter()
                    .map(|(name, shape)| (name.clone(), shape.ty()))
                    .collect(),
            ),
            Self::List(element) => Type::list(element.ty()),
            Self::Map(_) => Type::Json,
        }
    }

    /// What its values mean, if it has no parts.
    pub fn meaning(&self) -> Option<LeafType> {
        if let Self::Leaf(meaning) = self {
            Some(*meaning)
        } else {
            None
        }
    }

    pub fn may_overflow(&self) -> bool {
        self.meaning().is_some_and(LeafType::may_overflow)
    }
}

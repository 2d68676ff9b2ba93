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
    /// The type that holds all its values.
    pub fn ty(&self) -> Type {
        self.ty_by(LeafType::ty)
    }

    /// The type that holds those within [`Limit::Word`](super::Limit::Word).
    pub fn ty_in_word(&self) -> Type {
        self.ty_by(LeafType::ty_in_word)
    }

    fn ty_by(&self, of_leaf: fn(LeafType) -> Type) -> Type {
        match self {
            Self::Leaf(meaning) => of_leaf(*meaning),
            Self::Struct(fields) => Type::Object(
                fields
                    .iter()
                    .map(|(name, shape)| (name.clone(), shape.ty_by(of_leaf)))
                    .collect(),
            ),
            Self::List(element) => Type::list(element.ty_by(of_leaf)),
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

    /// What its values mean, or the items of its lists, if they have no parts.
    pub fn innermost(&self) -> Option<LeafType> {
        match self {
            Self::List(element) => element.innermost(),
            other => other.meaning(),
        }
    }

    /// Its leaves, in the order in which they are stored.
    pub fn leaves(&self) -> Vec<LeafType> {
        match self {
            Self::Leaf(meaning) => vec![*meaning],
            Self::Struct(fields) => fields.iter().flat_map(|(_, it)| it.leaves()).collect(),
            Self::List(element) => element.leaves(),
            Self::Map(pair) => pair.iter().flat_map(Self::leaves).collect(),
        }
    }
}

//! The columns of several files that each state their own types.

use super::{LeafType, Shape};
use mrql_input::ColumnNames;
use mrql_schema::Error;
use mrql_schema::typing::{Known, Typing};
use mrql_storage::{Header, InputFile};
use mrql_values::{Type, json};
use std::collections::HashMap;
use std::sync::Arc;

/// The columns of all files so far, matched by name.
#[derive(Default)]
pub(crate) struct ColumnUnion {
    pub known: Vec<Known>,
    places: HashMap<String, usize>,
    spellings: ColumnNames,
    previous: Option<Arc<Header>>,
}

/// A column of one file.
pub(crate) struct FileColumn<'c> {
    pub name: &'c String,
    /// One that cannot be read has none.
    pub shape: Option<&'c Shape>,
    /// Whether its values are known to be within [`Limit::Word`](super::Limit::Word).
    pub fits_word: bool,
}

impl FileColumn<'_> {
    fn ty(&self) -> Type {
        match self.shape {
            Some(shape) if self.fits_word => shape.ty_in_word(),
            Some(shape) => shape.ty(),
            None => Type::Json,
        }
    }
}

impl ColumnUnion {
    /// Takes in the `columns` of `file`, and notes in its header what the source calls them.
    pub fn add<'c>(
        &mut self,
        file: &mut InputFile,
        columns: impl Iterator<Item = FileColumn<'c>>,
    ) -> Result<(), Error> {
        let columns = Vec::from_iter(columns);
        let mut header = Header {
            names: columns.iter().map(|it| it.name.clone()).collect(),
            ..Header::default()
        };
        let known = &mut self.known;
        self.spellings.unify(&mut header.names);
        for (name, column) in header.names.iter().zip(columns) {
            let at = *self.places.entry(name.clone()).or_insert_with(|| {
                known.push(Known::fixed(name, Type::Null));
                known.len() - 1
            });
            let ty = match (known[at].typing.ty(), column.ty()) {
                (old @ Type::Object(_), new @ Type::Object(_)) => join(old, new),
                (old, new) => old.common(&new).ok_or_else(|| {
                    Error::in_file(
                        &file.name,
                        format!("column `{name}` is {new} here, but {old} in an earlier file"),
                    )
                })?,
            };
            // As if declared, so that `types:` may declare otherwise, and a value may widen it.
            let innermost = column.shape.and_then(Shape::innermost);
            let is_adjustable = innermost.is_some_and(LeafType::is_adjustable)
                || matches!(known[at].typing, Typing::Declared(_));
            known[at].typing = if is_adjustable {
                Typing::Declared(ty)
            } else {
                Typing::Fixed(ty)
            };
        }
        if self.previous.as_deref() != Some(&header) {
            self.previous = Some(Arc::new(header));
        }
        file.header = self.previous.clone();
        Ok(())
    }
}

/// The type that holds the values of two structs, or of two fields of one name. Any two have one, as in JSON.
fn join(old: Type, new: Type) -> Type {
    match (old, new) {
        (Type::Object(mut fields), Type::Object(more)) => {
            for (key, ty) in more {
                match fields.iter_mut().find(|(name, _)| *name == key) {
                    Some((_, old)) => *old = join(std::mem::replace(old, Type::Null), ty),
                    None => fields.push((key, ty)),
                }
            }
            Type::Object(fields)
        }
        (Type::List(old), Type::List(new)) => Type::list(join(*old, *new)),
        (old, new) => match old.common(&new) {
            Some(common) if common.is_quantity() => common,
            _ => json::shape::join(old, new),
        },
    }
}

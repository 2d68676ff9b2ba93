//! The columns of several files that each state their own types.

use super::Shape;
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

impl ColumnUnion {
    /// Takes in the `columns` of `file`, and notes in its header what the source calls them. One that cannot be read
    /// has no shape.
    pub fn add<'c>(
        &mut self,
        file: &mut InputFile,
        columns: impl Iterator<Item = (&'c String, Option<&'c Shape>)>,
    ) -> Result<(), Error> {
        let (names, shapes): (Vec<_>, Vec<_>) =
            columns.map(|(name, shape)| (name.clone(), shape)).unzip();
        let mut header = Header {
            names,
            ..Header::default()
        };
        let known = &mut self.known;
        self.spellings.unify(&mut header.names);
        for (name, shape) in header.names.iter().zip(shapes) {
            let at = *self.places.entry(name.clone()).or_insert_with(|| {
                known.push(Known::fixed(name, Type::Null));
                known.len() - 1
            });
            let ty = match (known[at].typing.ty(), shape.map_or(Type::Json, Shape::ty)) {
                (old @ Type::Object(_), new @ Type::Object(_)) => json::shape::join(old, new),
                (old, new) => old.common(&new).ok_or_else(|| {
                    Error::in_file(
                        &file.name,
                        format!("column `{name}` is {new} here, but {old} in an earlier file"),
                    )
                })?,
            };
            // As if declared, so that `types:` may declare otherwise.
            let may_overflow = shape.is_some_and(Shape::may_overflow)
                || matches!(known[at].typing, Typing::Declared(_));
            known[at].typing = if may_overflow {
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

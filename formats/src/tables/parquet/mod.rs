//! `parquet`: only the columns that are asked for, a row group to each reader.

mod file;
mod group;
mod groups;
mod leaf;
mod meaning;
mod tree;
mod writer;

pub(crate) use group::Group;
pub(crate) use groups::Groups;
pub(crate) use writer::GroupWriter;

use crate::Error;
use crate::definition::{Definition, Layout, Nature, Setup};
use crate::typing::{Keys, Known, Typing};
use mrql_values::{Type, json};

pub(crate) const PARQUET: Definition = Definition {
    extensions: &["parquet"],
    options: &[&["types"]],
    nature: Nature::Table,
    keys: Keys::Closed,
    // The byte after the signature starts a page header or the footer, and is never a letter.
    recognises: |head| head.strip_prefix("PAR1").is_some_and(|rest| rest.starts_with(char::is_control)),
    columns,
    layout: Layout::RowGroups,
};

/// The columns of all files, matched by name.
fn columns(setup: &mut Setup) -> Result<Vec<Known>, Error> {
    let mut known: Vec<Known> = Vec::new();
    for file in &setup.files {
        for (name, node) in file::Opened::new(file)?.columns {
            let at = known.iter().position(|column| column.name == name).unwrap_or_else(|| {
                known.push(Known::fixed(&name, Type::Null));
                known.len() - 1
            });
            let ty = match (known[at].typing.ty(), node.ty()) {
                (old @ Type::Object(_), new @ Type::Object(_)) => json::shape::join(old, new),
                (old, new) => old.common(&new).ok_or_else(|| {
                    Error::in_file(&file.name, format!("column `{name}` is {new} here, but {old} in an earlier file"))
                })?,
            };
            // As if declared, so that `types:` may declare otherwise.
            let may_overflow = node.may_overflow() || matches!(known[at].typing, Typing::Declared(_));
            known[at].typing = if may_overflow { Typing::Declared(ty) } else { Typing::Fixed(ty) };
        }
    }
    Ok(known)
}

//! `parquet`: only the columns that are asked for, a row group to each reader.
//!
//! ```text
//! groups ──row group──▶ prune ──selection──▶ column ─┬─▶ arrow ──▶ convert, values ─┬─▶ batch
//!                                                    └─▶ keys ───▶ dictionary ──────┘
//!
//! batches ──▶ builder ──Arrow arrays──▶ writer
//! ```

mod arrow;
mod builder;
mod column;
mod convert;
mod dictionary;
mod file;
mod group;
mod groups;
mod guard;
mod hybrid;
mod keys;
mod leaf_type;
mod prune;
mod selection;
mod shape;
mod values;
mod writer;

pub(crate) use group::GroupDecoder;
pub(crate) use groups::Groups;
pub(crate) use writer::GroupWriter;

use super::names::ColumnNames;
use crate::definition::{Definition, Layout, Nature, Setup};
use crate::files::{Header, InputFile};
use crate::typing::{Keys, Known, Typing};
use crate::{Error, Scan};
use file::Footer;
use mrql_values::{Type, json};
use std::collections::HashMap;
use std::sync::Arc;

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

/// Footers are kept for the readers up to this much memory. Later files have theirs parsed again.
const KEPT_FOOTER_BYTES: usize = 32 << 20;

impl Scan {
    /// How many rows its files have, if their footers say so and are at hand.
    pub fn stored_rows(&self) -> Option<u64> {
        let rows = |file: &InputFile| {
            Some(file.parsed.as_ref()?.downcast_ref::<Footer>()?.metadata.file_metadata().num_rows() as u64)
        };
        self.files.iter().try_fold(0, |sum: u64, file| sum.checked_add(rows(file)?))
    }
}

/// The columns of all files, matched by name.
fn columns(setup: &mut Setup) -> Result<Vec<Known>, Error> {
    let (mut known, mut places) = (Vec::<Known>::new(), HashMap::new());
    let (mut spellings, mut previous, mut kept) = (ColumnNames::default(), None, 0);
    for file in &mut setup.files {
        let footer = Footer::read(file)?;
        let mut header =
            Header { names: footer.columns.iter().map(|column| column.name.clone()).collect(), ..Header::default() };
        spellings.unify(&mut header.names);
        for (name, column) in header.names.iter().zip(&footer.columns) {
            let at = *places.entry(name.clone()).or_insert_with(|| {
                known.push(Known::fixed(name, Type::Null));
                known.len() - 1
            });
            let shape = column.stored.as_ref().ok().map(|stored| &stored.shape);
            let ty = match (known[at].typing.ty(), shape.map_or(Type::Json, |shape| shape.ty())) {
                (old @ Type::Object(_), new @ Type::Object(_)) => json::shape::join(old, new),
                (old, new) => old.common(&new).ok_or_else(|| {
                    Error::in_file(&file.name, format!("column `{name}` is {new} here, but {old} in an earlier file"))
                })?,
            };
            // As if declared, so that `types:` may declare otherwise.
            let may_overflow =
                shape.is_some_and(|shape| shape.may_overflow()) || matches!(known[at].typing, Typing::Declared(_));
            known[at].typing = if may_overflow { Typing::Declared(ty) } else { Typing::Fixed(ty) };
        }
        previous = previous.filter(|previous: &Arc<Header>| **previous == header).or_else(|| Some(Arc::new(header)));
        file.header = previous.clone();
        kept += footer.metadata.memory_size();
        if kept <= KEPT_FOOTER_BYTES {
            file.parsed = Some(Arc::new(footer));
        }
    }
    Ok(known)
}

//! `parquet`: only the columns that are asked for, a row group to each reader.
//!
//! ```text
//! groups ──row group──▶ prune ──selection──▶ column ─┬─▶ arrow ──▶ arrays ──────────┬─▶ batch
//!                                                    └─▶ keys ───▶ dictionary ──────┘
//!
//! batches ──▶ arrays ──▶ writer
//! ```

mod arrow;
mod column;
mod dictionary;
mod fetch;
mod file;
mod group;
mod groups;
mod guard;
mod hybrid;
mod in_table;
mod keys;
mod prune;
mod selection;
mod shape;
mod statistics;
mod writer;

pub use group::GroupDecoder;
pub use groups::{Group, Groups};
pub use in_table::DELTA;
pub use writer::GroupWriter;

use super::arrays::ColumnUnion;
use file::Footer;
use mrql_input::{Definition, Layout, Nature, Scan, Setup};
use mrql_schema::Error;
use mrql_schema::typing::{Keys, Known};
use mrql_storage::{InputFile, Portion, fetching_ahead};
use std::sync::Arc;

pub const PARQUET: Definition = Definition {
    extensions: &["parquet"],
    options: &[&["types"]],
    nature: Nature::Table,
    keys: Keys::Closed,
    // The byte after the signature starts a page header or the footer, and is never a letter.
    recognises: |head| {
        head.strip_prefix("PAR1")
            .is_some_and(|rest| rest.starts_with(char::is_control))
    },
    columns,
    layout: Layout::RowGroups,
};

/// Footers are kept for the readers up to this much memory. Later files have theirs parsed again.
const KEPT_FOOTER_BYTES: usize = 32 << 20;

/// How many rows the files of `scan` have, if their table's log says so, or their footers do and are at hand.
pub fn stored_rows(scan: &Scan) -> Option<u64> {
    let rows = |file: &InputFile| match &file.in_table {
        Some(logged) => logged.rows,
        None => Some(
            file.parsed
                .as_ref()?
                .downcast_ref::<Footer>()?
                .metadata
                .file_metadata()
                .num_rows() as u64,
        ),
    };
    scan.files
        .iter()
        .try_fold(0, |sum: u64, file| sum.checked_add(rows(file)?))
}

/// The columns of all files, matched by name.
fn columns(setup: &mut Setup) -> Result<Vec<Known>, Error> {
    let (mut union, mut kept) = (ColumnUnion::default(), 0);
    for file in fetching_ahead(&mut setup.files, Portion::End) {
        let footer = Footer::read(file)?;
        let columns = footer.columns.iter();
        union.add(
            file,
            columns.map(|column| {
                (
                    &column.name,
                    column.stored.as_ref().ok().map(|it| &it.shape),
                )
            }),
        )?;
        kept += footer.metadata.memory_size();
        if kept <= KEPT_FOOTER_BYTES {
            file.parsed = Some(Arc::new(footer));
        }
    }
    Ok(union.known)
}

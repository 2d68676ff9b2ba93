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
mod hidden_types;
mod hybrid;
mod in_table;
mod keys;
mod limits;
mod lists;
mod prune;
mod selection;
mod shape;
mod statistics;
mod writer;

pub(crate) use in_table::VERSION;
pub use in_table::{DELTA, Delta};
pub use writer::GroupWriter;

use super::arrays::{ColumnUnion, FileColumn, Limit};
use file::Footer;
use group::GroupDecoder;
use mrql_input::options::{OptionGroups, TYPES};
use mrql_input::{ColumnarFormat, Decoders, InputFormat, Nature, Setup};
use mrql_schema::typing::Known;
use mrql_schema::{Error, Format};
use mrql_storage::{InputFile, Portion, fetching_ahead};
use std::sync::Arc;

pub const PARQUET: Format = Format("parquet");

pub struct Parquet;

impl Parquet {
    /// Whether the statistics of `file` show that nanoseconds can count all dates and times in `column`.
    pub fn fits_nanos(file: &InputFile, column: &str) -> Result<bool, Error> {
        let footer = Footer::read(file)?;
        let mut namesakes = footer.columns.iter().filter(|it| it.name == column);
        Ok(namesakes.all(|column| limits::is_within(&footer, column, Limit::Nanos)))
    }
}

impl InputFormat for Parquet {
    fn name(&self) -> Format {
        PARQUET
    }

    fn extensions(&self) -> &[&str] {
        &["parquet"]
    }

    fn options(&self) -> OptionGroups {
        &[&[&TYPES]]
    }

    fn nature(&self) -> Nature {
        Nature::Table
    }

    // The byte after the signature starts a page header or the footer, and is never a letter.
    fn recognises(&self, head: &str) -> bool {
        head.strip_prefix("PAR1")
            .is_some_and(|rest| rest.starts_with(char::is_control))
    }

    /// The columns of all files, matched by name.
    fn columns(&self, setup: &mut Setup) -> Result<Vec<Known>, Error> {
        let (mut union, mut kept) = (ColumnUnion::default(), 0);
        for file in fetching_ahead(&mut setup.files, Portion::End) {
            let footer = Footer::read(file)?;
            let columns = footer.columns.iter().map(|column| FileColumn {
                name: &column.name,
                shape: column.stored.as_ref().ok().map(|it| &it.shape),
                fits_word: limits::is_within(&footer, column, Limit::Word),
            });
            union.add(file, columns)?;
            kept += footer.metadata.memory_size();
            if kept <= KEPT_FOOTER_BYTES {
                file.parsed = Some(Arc::new(footer));
            }
        }
        Ok(union.known)
    }

    fn stored_rows(&self, file: &InputFile) -> Option<u64> {
        let footer: &Footer = file.parsed.as_ref()?.downcast_ref()?;
        Some(footer.metadata.file_metadata().num_rows() as u64)
    }
}

impl ColumnarFormat for Parquet {
    fn start(&self) -> Decoders {
        let groups = Arc::default();
        Box::new(move || Box::new(GroupDecoder::new(Arc::clone(&groups))))
    }
}

/// Footers are kept for the readers up to this much memory. Later files have theirs parsed again.
const KEPT_FOOTER_BYTES: usize = 32 << 20;

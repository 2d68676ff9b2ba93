//! `arrow`: record batches from a file, a stream or a frame in memory, a slice to each reader.
//!
//! ```text
//! ipc ──message──┬─▶ slices ──claim──▶ slice ──▶ column ──▶ batch
//! frame ─────────┘
//!
//! batches ──▶ builder ──record batch──▶ writer, or a frame
//! ```

mod builder;
mod column;
mod ipc;
mod limits;
mod schema;
mod slice;
mod slices;
mod writer;

pub use builder::{FrameBuilder, FrameEncoder};

pub use writer::{IpcForm, IpcWriter};

use super::arrays::{ColumnUnion, FileColumn, LeafType, Limit, Shape};
use super::panics::without_panic;
use crate::Frame;
use arrow_schema::ArrowError;
use mrql_input::options::{OptionGroups, TYPES};
use mrql_input::{ColumnarFormat, Decoders, InputFormat, Nature, Setup};
use mrql_schema::typing::Known;
use mrql_schema::{Error, Format};
use mrql_storage::{InputFile, Portion, Spool, fetching_ahead};
use mrql_values::Type;
use slice::SliceDecoder;
use std::sync::Arc;

pub const ARROW: Format = Format("arrow");

pub struct Arrow;

impl Arrow {
    /// Whether nanoseconds can count all dates and times in `column` of `file`.
    pub fn fits_nanos(file: &InputFile, column: &str) -> Result<bool, Error> {
        let columns = schema::columns(&ipc::Messages::open(file)?.schema());
        let place = columns.iter().position(|it| it.name == column);
        Ok(place
            .is_none_or(|place| limits::columns_within(file, vec![place], Limit::Nanos) == [place]))
    }
}

impl InputFormat for Arrow {
    fn name(&self) -> Format {
        ARROW
    }

    fn extensions(&self) -> &[&str] {
        &["arrow", "arrows", "feather", "ipc"]
    }

    fn options(&self) -> OptionGroups {
        &[&[&TYPES]]
    }

    fn nature(&self) -> Nature {
        Nature::Table
    }

    // A stream starts with four bytes of 0xFF, which are not UTF-8, and then a length that has a zero byte.
    fn recognises(&self, head: &str) -> bool {
        head.starts_with("ARROW1\0\0")
            || (head.starts_with("\u{fffd}\u{fffd}\u{fffd}\u{fffd}") && head.contains('\0'))
    }

    /// The columns of all files, matched by name.
    fn columns(&self, setup: &mut Setup) -> Result<Vec<Known>, Error> {
        let mut union = ColumnUnion::default();
        let mut spool = Spool::new(&setup.options.temp_dir);
        for file in fetching_ahead(&mut setup.files, Portion::Start) {
            let schema = match frame_of(file) {
                Some(frame) => frame.schema.clone(),
                None => {
                    *file = ipc::made_seekable(file, &mut spool)?;
                    ipc::Messages::open(file)?.schema()
                }
            };
            let columns = schema::columns(&schema);
            let places = (0..columns.len()).filter(|place| {
                let shape = columns[*place].shape.as_ref();
                shape.is_ok_and(|shape| is_worth_checking(shape, file))
            });
            let in_word = limits::columns_within(file, places.collect(), Limit::Word);
            let columns = columns
                .iter()
                .enumerate()
                .map(|(place, column)| FileColumn {
                    name: &column.name,
                    shape: column.shape.as_ref().ok(),
                    fits_word: in_word.contains(&place),
                });
            union.add(file, columns)?;
        }
        Ok(union.known)
    }
}

impl ColumnarFormat for Arrow {
    fn start(&self) -> Decoders {
        let slices = Arc::default();
        Box::new(move || Box::new(SliceDecoder::new(Arc::clone(&slices))))
    }
}

/// Whether to look at the values of a column to see if they fit one word. That makes a decimal only faster, which does
/// not pay for reading a file twice. But it decides whether whole numbers are ints.
fn is_worth_checking(shape: &Shape, file: &InputFile) -> bool {
    let is_worth = |leaf: LeafType| {
        Limit::Word.range(leaf).is_some()
            && (frame_of(file).is_some() || leaf.ty_in_word() == Type::Int)
    };
    shape.leaves().into_iter().any(is_worth)
}

fn frame_of(file: &InputFile) -> Option<&Frame> {
    file.parsed.as_ref()?.downcast_ref()
}

/// Does `work` on `file`, and turns its errors and panics into an error that names the file.
fn guarded<T>(file: &InputFile, work: impl FnOnce() -> Result<T, ArrowError>) -> Result<T, Error> {
    let cause = match without_panic(work) {
        Some(Ok(done)) => return Ok(done),
        Some(Err(ArrowError::IoError(_, cause)))
            if cause.kind() == std::io::ErrorKind::UnexpectedEof =>
        {
            "it is cut short or damaged".to_owned()
        }
        Some(Err(ArrowError::IpcError(cause) | ArrowError::IoError(cause, _))) => cause,
        Some(Err(other)) => format!(
            "it is damaged ({})",
            other.to_string().lines().next().unwrap_or_default()
        ),
        None => "it is damaged".to_owned(),
    };
    Err(Error::in_file(
        &file.name,
        format!("cannot be read as arrow: {cause}"),
    ))
}

fn refusal(cause: impl Into<String>) -> ArrowError {
    ArrowError::IpcError(cause.into())
}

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
mod schema;
mod slice;
mod slices;
mod writer;

pub use builder::{FrameBuilder, FrameEncoder};

pub use writer::{IpcForm, IpcWriter};

use super::arrays::ColumnUnion;
use super::panics::without_panic;
use crate::Frame;
use arrow_schema::ArrowError;
use mrql_input::options::{OptionGroups, TYPES};
use mrql_input::{ColumnarFormat, Decoders, InputFormat, Nature, Setup};
use mrql_schema::typing::Known;
use mrql_schema::{Error, Format};
use mrql_storage::{InputFile, Portion, Spool, fetching_ahead};
use slice::SliceDecoder;
use std::sync::Arc;

pub const ARROW: Format = Format("arrow");

pub struct Arrow;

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
            union.add(
                file,
                columns
                    .iter()
                    .map(|column| (&column.name, column.shape.as_ref().ok())),
            )?;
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

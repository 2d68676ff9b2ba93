//! What an input format is given, and what it gives back.
//!
//! An [`InputFormat`] finds the columns of a [`Setup`], and then reads the fields of a [`Scan`]: a [`TextFormat`] with a
//! [`Parser`] that fills [`Rows`], and a [`ColumnarFormat`] with a [`ChunkDecoder`].

#![allow(missing_docs)]

mod decoder;
mod filter;
mod format;
mod formula;
pub mod laps;
mod names;
pub mod options;
mod parse;
mod scan;

pub use decoder::{ChunkDecoder, Claim};
pub use filter::RowFilter;
pub use format::{ColumnarFormat, Decoders, InputFormat, Setup, TextFormat, most_lines};
pub use formula::{FormulaGuard, GUARD, GuardFlag, needs_guard, unguarded};
pub use names::{ColumnNames, refuse_renamed_columns};
pub use options::{BadRows, Declaration};
pub use parse::rows::line_at;
pub use parse::{
    Envelopes, Framing, KeyRules, Lookback, Parser, QuotedFraming, Reason, RecordFraming, Reject,
    Rows, Spans, closing_quote, drop_returns, escape_invalid_bytes, keep, lines_from_end,
};
pub use scan::{Chunk, Coverage, Nature, SAMPLE_ROW_BYTES, Scan};

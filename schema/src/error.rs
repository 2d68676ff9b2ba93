//! What can go wrong in reading and writing. Each message says where, why, and what to do.

use crate::diagnostic::OptionError;
use crate::{BadRow, Place, Widening};
use std::{fmt, io};

/// Why input could not be read, or output written.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// An option is unknown, or its value is wrong.
    #[error("{message}")]
    Option { option: String, message: String },
    /// The command asks for something that cannot be done, whatever the data.
    #[error("{0}")]
    Usage(String),
    #[error("no file matches {0}")]
    NoFiles(String),
    #[error("cannot read {file}: {cause}")]
    Read { file: String, cause: io::Error },
    #[error("cannot write {file}: {cause}")]
    Write { file: String, cause: io::Error },
    /// A file as a whole is not what it has to be.
    #[error("{file}: {message}")]
    File { file: String, message: String },
    /// A value of this row cannot be used as the query asks.
    #[error("{place}: {message}")]
    Row { place: Place, message: String },
    #[error("{0} was cut short or replaced while it was being read; run again, or read a copy")]
    Changed(String),
    #[error("{0}; `--bad-rows skip` skips such rows")]
    BadRow(BadRow),
    #[error(
        "no row could be read as {format} ({count} bad), starting with {first}; check the format and its options"
    )]
    NoGoodRows {
        format: crate::Format,
        count: u64,
        first: BadRow,
    },
    #[error(
        "{count} of {rows} rows are bad, starting with {first}; \
         check the format and its options, or give `--bad-rows skip` to leave them out"
    )]
    TooManyBadRows {
        count: u64,
        rows: u64,
        first: BadRow,
    },
    #[error(
        "{place}: these bytes are not {encoding}; name the file's encoding, \
         as in `encoding: \"latin1\"` or `--encoding latin1`"
    )]
    Encoding {
        place: Place,
        encoding: &'static str,
    },
    #[error(
        "{place}: a record is longer than {limit} bytes; look for an unclosed quote, or raise --max-record-size"
    )]
    TooLong { place: Place, limit: usize },
    #[error("{place}: {value} in column `{column}` is not of its declared type, {ty}; {advice}")]
    Declared {
        place: Place,
        column: String,
        value: String,
        ty: String,
        advice: &'static str,
    },
    #[error(
        "{place}: the local time {value} in column `{column}` happens twice or never, because the clocks change; \
         write the times with their offsets, give a `--timezone` with no such change, such as UTC, \
         or keep them as text with `--types '{column} text'`"
    )]
    ClockChange {
        place: Place,
        column: String,
        value: String,
    },
    /// The guessed schema is too narrow: pass this to `Source::widen`, and start again.
    #[error("{0}")]
    Widen(Widening),
    #[error("{0}, and the job cannot start again; {advice}", advice = .0.advice())]
    CannotRestart(Widening),
    #[error("{0} is a pipe, and too long to be read twice; save it to a file first")]
    Spent(String),
    /// The next `InputSplit` did not start with a record: cut the scan between files, and start again.
    #[error("a split ends inside a quoted field, or in what may be the footer of a table")]
    Straddles,
    #[error("the run was cancelled")]
    Cancelled,
}

impl Error {
    /// Whether the query or the command line is at fault, and not the data.
    pub fn is_usage(&self) -> bool {
        matches!(self, Self::Option { .. } | Self::Usage(_))
    }

    /// The line at fault, with which the message starts.
    pub fn place(&self) -> Option<&Place> {
        match self {
            Self::BadRow(BadRow { place, .. })
            | Self::Row { place, .. }
            | Self::Encoding { place, .. }
            | Self::TooLong { place, .. }
            | Self::ClockChange { place, .. }
            | Self::Declared { place, .. } => Some(place),
            _ => None,
        }
    }

    /// The source option at fault, if one is.
    pub fn option(&self) -> Option<&str> {
        match self {
            Self::Option { option, .. } => Some(option),
            _ => None,
        }
    }

    /// Whether whoever was reading the output has gone, as `head` does when it has enough.
    pub fn is_broken_pipe(&self) -> bool {
        matches!(self, Self::Write { cause, .. } if cause.kind() == io::ErrorKind::BrokenPipe)
    }

    pub fn in_option(option: &str, message: impl fmt::Display) -> Self {
        OptionError::new(option, message).into()
    }

    pub fn in_file(file: &str, message: impl fmt::Display) -> Self {
        Self::File {
            file: file.to_owned(),
            message: message.to_string(),
        }
    }

    pub fn reading(file: &str) -> impl Fn(io::Error) -> Self {
        move |cause| Self::Read {
            file: file.to_owned(),
            cause,
        }
    }
}

impl From<OptionError> for Error {
    fn from(OptionError { option, message }: OptionError) -> Self {
        Self::Option { option, message }
    }
}

impl From<crate::Cancelled> for Error {
    fn from(_: crate::Cancelled) -> Self {
        Self::Cancelled
    }
}

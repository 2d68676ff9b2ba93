//! Turns the failures of the Parquet library into errors that name the file.

use crate::panics::without_panic;
use mrql_schema::Error;
use mrql_storage::InputFile;
use parquet::errors::{ParquetError, Result as Outcome};

/// Does `work` on `file`. The library's decoders panic on some damaged bytes; that becomes an error, and is not printed.
pub(super) fn guarded<T>(file: &InputFile, work: impl FnOnce() -> Outcome<T>) -> Result<T, Error> {
    match without_panic(work) {
        Some(done) => done.map_err(|error| unreadable(file, &cause(&error))),
        None => Err(unreadable(file, "it is damaged")),
    }
}

/// The library's message, without the names of the error types that it has passed through.
pub(super) fn cause(error: &dyn std::error::Error) -> String {
    let message = error.to_string();
    let prefixes = [
        "Parquet argument error: ",
        "Parquet error: ",
        "External: ",
        "Arrow: ",
    ];
    prefixes
        .iter()
        .fold(message, |message, prefix| message.replace(prefix, ""))
}

pub(super) fn in_column(column: &str, error: &dyn std::error::Error) -> ParquetError {
    ParquetError::General(format!("in column `{column}`: {}", cause(error)))
}

/// The error for a file that cannot be decoded, unless a change to the file explains that.
pub(super) fn unreadable(file: &InputFile, cause: &str) -> Error {
    file.open().err().unwrap_or_else(|| {
        Error::in_file(&file.name, format!("cannot be read as parquet: {cause}"))
    })
}

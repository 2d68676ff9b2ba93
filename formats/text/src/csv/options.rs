//! The options of CSV and TSV.

use mrql_input::options::{SourceOption, character, text, truth, whole};

pub(crate) const HEADER: SourceOption<bool> = SourceOption::new("header", truth);
pub(crate) const COLUMNS: SourceOption<String> = SourceOption::new("columns", text);
pub(crate) const DELIMITER: SourceOption<u8> = SourceOption::new("delimiter", character);
/// Empty text turns quoting off.
pub(crate) const QUOTE: SourceOption<Option<u8>> = SourceOption::new("quote", |value| {
    if text(value)?.is_empty() {
        Ok(None)
    } else {
        character(value).map(Some)
    }
});
pub(crate) const ESCAPE: SourceOption<u8> = SourceOption::new("escape", character);
pub(crate) const SKIP: SourceOption<usize> =
    SourceOption::new("skip", |value| Ok(whole(value, 1_000_000)? as usize));
pub(crate) const PAD: SourceOption<bool> = SourceOption::new("pad", truth);

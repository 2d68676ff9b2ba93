//! What a query and the command line say about a source, checked and put together.

use crate::FormulaGuard;
use crate::table_schema::TableSchema;
use mrql_schema::Format;
use mrql_schema::typing::Spelling;
use mrql_storage::{Decoding, Notes};
use mrql_values::Constant;
use serde::{Deserialize, Serialize};
use std::path::PathBuf;
use std::sync::Arc;

/// A source as a query declares it.
#[derive(Clone, Debug, Default)]
pub struct Declaration {
    /// Files, folders and globs; `-` is standard input.
    pub paths: Vec<PathBuf>,
    /// Without one, the settings or the files decide.
    pub format: Option<Format>,
    /// The options, by name.
    pub options: Vec<(String, Constant)>,
}

/// What to do with a record that is not of its file's format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum BadRows {
    /// Count it, report it, and go on.
    Skip,
    /// The same for 10 of them, or 1% of the rows if that is more. Beyond that, stop with an error.
    SkipFew,
    /// Stop with an error.
    Fail,
}

/// The options of every text format.
pub const TEXT: &[&str] = &["encoding", "timezone"];
/// The options of the formats whose values are typed by their spelling.
pub const SPELLED: &[&str] = &["types", "null", "decimal", "thousands", "date_format"];

/// Every option's value. Each format reads those that it takes.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Options {
    pub decoding: Decoding,
    pub types: Option<String>,
    pub spelling: Spelling,
    pub pattern: Option<String>,
    pub start: Option<String>,
    pub year: Option<i64>,
    pub header: Option<bool>,
    pub columns: Option<String>,
    pub delimiter: Option<u8>,
    /// `Some(None)` turns quoting off.
    pub quote: Option<Option<u8>>,
    pub escape: Option<u8>,
    pub skip: Option<usize>,
    pub pad: bool,
    pub formula_guard: FormulaGuard,
    pub sheet: Option<String>,
    /// The version of a Delta table that is asked for.
    pub version: Option<u64>,
    /// The columns of a Delta table, as its log has them.
    pub table: Option<Arc<TableSchema>>,

    /// It does not change what is read, and a task on a cluster has its own.
    #[serde(skip, default = "std::env::temp_dir")]
    pub temp_dir: PathBuf,
    #[serde(skip)]
    pub cancellation: mrql_schema::Cancellation,
    /// It changes no row, so it is no part of what a cache compares.
    #[serde(skip)]
    pub threads: usize,
    /// What its format has found out about all its files.
    pub notes: Notes,
    /// The `date_format:` of `applog`, which need not have a year.
    pub stamp_format: Option<String>,
}

impl Options {
    pub fn set(&mut self, name: &str, value: &Constant) -> Result<(), String> {
        match name {
            "encoding" => self.decoding.encoding = Some(text(value)?),
            "types" => self.types = Some(text(value)?),
            "pattern" => self.pattern = Some(text(value)?),
            "start" => self.start = Some(regular_expression(value)?),
            "year" => self.year = Some(whole(value, 9999)?),
            "header" => self.header = Some(truth(value)?),
            "columns" => self.columns = Some(text(value)?),
            "delimiter" => self.delimiter = Some(character(value)?),
            "quote" if text(value)?.is_empty() => self.quote = Some(None),
            "quote" => self.quote = Some(Some(character(value)?)),
            "escape" => self.escape = Some(character(value)?),
            "skip" => self.skip = Some(whole(value, 1_000_000)? as usize),
            "sheet" => self.sheet = Some(text(value)?),
            "version" => {
                self.version =
                    Some(whole(value, i64::MAX).map_err(|_| "a whole number, from 0")? as u64)
            }
            "timezone" => {
                let zone = mrql_values::text::zone::named(&text(value)?);
                self.spelling.zone =
                    zone.ok_or(r#"a time zone, such as "Europe/Berlin" or "+02:00""#)?
            }
            "pad" => self.pad = truth(value)?,
            "null" => self.spelling.nulls = texts(value)?,
            "decimal" => match character(value) {
                Ok(point @ (b'.' | b',')) => self.spelling.points = vec![point],
                _ => return Err(r#""." or ",""#.to_owned()),
            },
            "thousands" => {
                self.spelling.thousands = Some(text(value)?.parse().map_err(|_| "one character")?)
            }
            "date_format" => self.spelling.date_format = Some(text(value)?),
            // A format's `Definition` lists its options, and others are refused there.
            _ => {}
        }
        Ok(())
    }
}

fn text(value: &Constant) -> Result<String, String> {
    match value {
        Constant::Text(text) => Ok(text.clone()),
        _ => Err("text".to_owned()),
    }
}

fn texts(value: &Constant) -> Result<Vec<String>, String> {
    let items = if let Constant::List(items) = value {
        items
    } else {
        std::slice::from_ref(value)
    };
    items
        .iter()
        .map(text)
        .collect::<Result<_, _>>()
        .map_err(|_| "text, or a list of text".to_owned())
}

fn regular_expression(value: &Constant) -> Result<String, String> {
    let pattern = text(value)?;
    regex::bytes::Regex::new(&pattern).map_err(|error| format!("a regular expression: {error}"))?;
    Ok(pattern)
}

fn truth(value: &Constant) -> Result<bool, String> {
    match value {
        Constant::Bool(truth) => Ok(*truth),
        _ => Err("true or false".to_owned()),
    }
}

fn whole(value: &Constant, most: i64) -> Result<i64, String> {
    match value {
        Constant::Int(number) if (0..=most).contains(number) => Ok(*number),
        _ => Err(format!("a whole number from 0 to {most}")),
    }
}

fn character(value: &Constant) -> Result<u8, String> {
    match text(value).as_ref().map(String::as_bytes) {
        Ok(&[byte]) if !matches!(byte, b'\n' | b'\r' | 0) => Ok(byte),
        _ => Err("one ASCII character, and not a line break".to_owned()),
    }
}

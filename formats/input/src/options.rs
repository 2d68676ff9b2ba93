//! What a query and the command line say about a source, checked and put together.

use crate::FormulaGuard;
use jiff::tz::TimeZone;
use mrql_schema::Format;
use mrql_schema::typing::Spelling;
use mrql_storage::{Decoding, Notes};
use mrql_values::Constant;
use mrql_values::text::zone;
use regex::bytes::Regex;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::PathBuf;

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

/// An option of a source, whose value is a `T`. Each format declares its own.
pub struct SourceOption<T> {
    name: &'static str,
    /// Gives the value, or else says what it must be.
    read: fn(&Constant) -> Result<T, String>,
}

impl<T> SourceOption<T> {
    pub const fn new(name: &'static str, read: fn(&Constant) -> Result<T, String>) -> Self {
        Self { name, read }
    }

    /// Its value, if it is given.
    pub fn of(&self, options: &Options) -> Option<T> {
        let value = options.declared.get(self.name)?;
        Some((self.read)(value).expect("the option was checked"))
    }

    /// Gives it a value, as if the query had.
    pub fn set(&self, options: &mut Options, value: Constant) {
        options.declared.insert(self.name.to_owned(), value);
    }
}

/// A [`SourceOption`] of any type.
pub trait AnyOption: Sync {
    fn name(&self) -> &'static str;

    fn check(&self, value: &Constant) -> Result<(), String>;
}

impl<T> AnyOption for SourceOption<T> {
    fn name(&self) -> &'static str {
        self.name
    }

    fn check(&self, value: &Constant) -> Result<(), String> {
        (self.read)(value).map(drop)
    }
}

pub type OptionGroups = &'static [&'static [&'static dyn AnyOption]];

pub const TYPES: SourceOption<String> = SourceOption::new("types", text);
pub const NULL: SourceOption<Vec<String>> = SourceOption::new("null", texts);
pub const DATE_FORMAT: SourceOption<String> = SourceOption::new("date_format", text);
pub const DECIMAL: SourceOption<u8> =
    SourceOption::new("decimal", |value| match character(value) {
        Ok(point @ (b'.' | b',')) => Ok(point),
        _ => Err(r#""." or ",""#.to_owned()),
    });
const THOUSANDS: SourceOption<char> = SourceOption::new("thousands", |value| {
    Ok(text(value)?.parse().map_err(|_| "one character")?)
});
const ENCODING: SourceOption<String> = SourceOption::new("encoding", text);
const TIMEZONE: SourceOption<TimeZone> = SourceOption::new("timezone", |value| {
    Ok(zone::named(&text(value)?).ok_or(r#"a time zone, such as "Europe/Berlin" or "+02:00""#)?)
});
/// The pattern of the first line of a record of several.
pub const START: SourceOption<Regex> = SourceOption::new("start", |value| {
    Regex::new(&text(value)?).map_err(|error| format!("a regular expression: {error}"))
});

/// The options of every text format.
pub const TEXT: &[&dyn AnyOption] = &[&ENCODING, &TIMEZONE];
/// The options of the formats whose values are typed by their spelling.
pub const SPELLED: &[&dyn AnyOption] = &[&TYPES, &NULL, &DECIMAL, &THOUSANDS, &DATE_FORMAT];

/// What holds for all files of a source.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Options {
    /// The query's own options, whose values have been checked.
    pub declared: BTreeMap<String, Constant>,
    pub decoding: Decoding,
    pub spelling: Spelling,
    pub formula_guard: FormulaGuard,
    /// What its format has found out about all its files.
    pub notes: Notes,
    /// It does not change what is read, and a task on a cluster has its own.
    #[serde(skip, default = "std::env::temp_dir")]
    pub temp_dir: PathBuf,
    #[serde(skip)]
    pub cancellation: mrql_schema::Cancellation,
    /// It changes no row, so it is no part of what a cache compares.
    #[serde(skip)]
    pub threads: usize,
}

impl Options {
    /// Takes in options whose values have been checked. They go before what the command line has said.
    pub fn declare(&mut self, declared: &[(String, Constant)]) {
        self.declared.extend(declared.iter().cloned());
        self.decoding.encoding = ENCODING.of(self).or(self.decoding.encoding.take());
        if let Some(zone) = TIMEZONE.of(self) {
            self.spelling.zone = zone;
        }
        self.spelling.nulls = NULL.of(self).unwrap_or_default();
        self.spelling.points = Vec::from_iter(DECIMAL.of(self));
        self.spelling.thousands = THOUSANDS.of(self);
        self.spelling.date_format = DATE_FORMAT.of(self);
    }
}

pub fn text(value: &Constant) -> Result<String, String> {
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

pub fn truth(value: &Constant) -> Result<bool, String> {
    match value {
        Constant::Bool(truth) => Ok(*truth),
        _ => Err("true or false".to_owned()),
    }
}

pub fn whole(value: &Constant, most: i64) -> Result<i64, String> {
    match value {
        Constant::Int(number) if (0..=most).contains(number) => Ok(*number),
        _ => Err(format!("a whole number from 0 to {most}")),
    }
}

pub fn character(value: &Constant) -> Result<u8, String> {
    match text(value).as_ref().map(String::as_bytes) {
        Ok(&[byte]) if !matches!(byte, b'\n' | b'\r' | 0) => Ok(byte),
        _ => Err("one ASCII character, and not a line break".to_owned()),
    }
}

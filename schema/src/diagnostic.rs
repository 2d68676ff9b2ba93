//! The parts that messages are made of.

pub use mrql_values::text::excerpt;
use mrql_values::text::nearest;
use serde::{Deserialize, Serialize};
use std::fmt;

/// A line of an input file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Place {
    /// The file, as the user named it.
    pub file: String,
    /// Counted from 1.
    pub line: u64,
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

/// A record that is not of its file's format.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct BadRow {
    /// Where it starts.
    pub place: Place,
    /// What is wrong with it.
    pub reason: String,
}

impl fmt::Display for BadRow {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.place, self.reason)
    }
}

/// The lines of a table that are not rows, such as a title or a row of totals.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct LeftOutLines {
    count: u64,
    /// The numbers of the first, and what each is.
    named: Vec<(u64, String)>,
}

impl LeftOutLines {
    const MOST_NAMED: usize = 50;

    pub fn add(&mut self, what: &str, line: impl FnOnce() -> u64) {
        self.count += 1;
        if self.named.len() < Self::MOST_NAMED {
            self.named.push((line(), what.to_owned()));
        }
    }

    pub fn append(&mut self, later: Self) {
        self.count += later.count;
        self.named.extend(later.named);
        self.named.truncate(Self::MOST_NAMED);
    }

    pub fn numbers_mut(&mut self) -> impl Iterator<Item = &mut u64> {
        self.named.iter_mut().map(|(line, _)| line)
    }

    /// A note for each of the first lines of some files, which are given by name, and one for the rest.
    pub fn notes<'a>(files: impl Iterator<Item = (&'a str, &'a Self)>) -> Vec<String> {
        let mut notes = Vec::new();
        let mut count = 0;
        for (file, lines) in files {
            count += lines.count;
            for (line, what) in lines.named.iter().take(Self::MOST_NAMED - notes.len()) {
                notes.push(format!("{file}:{line} is left out: it is {what}"));
            }
        }
        match count - notes.len() as u64 {
            0 => {}
            1 => notes.push("1 more such line is left out".to_owned()),
            more => notes.push(format!("{more} more such lines are left out")),
        }
        notes
    }
}

/// An option whose name or value is wrong.
#[derive(Debug)]
pub struct OptionError {
    pub option: String,
    pub message: String,
}

impl OptionError {
    pub fn new(option: &str, message: impl fmt::Display) -> Self {
        Self {
            option: option.to_owned(),
            message: format!("`{option}:` {message}"),
        }
    }
}

/// "did you mean …?" if one of `names` is near `name`, and else a list of them.
pub fn suggest<'a>(name: &str, names: impl Iterator<Item = &'a str> + Clone) -> String {
    match nearest(name, names.clone()) {
        Some(other) => format!("did you mean `{other}`?"),
        None if names.clone().next().is_none() => "there are none".to_owned(),
        None => format!(
            "the choices are {}",
            names.take(30).collect::<Vec<_>>().join(", ")
        ),
    }
}

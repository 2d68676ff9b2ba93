//! Warnings about single values, such as a time that the clocks show twice.
//!
//! They arise deep in parsers and in functions that compiled code calls, which do not know where in the input they
//! are. So those call [`warn`], and the task that runs them gathers the warnings with [`collect`]. Outside of
//! `collect`, as when types are guessed, a warning is dropped.

use super::visible::shortened;
use serde::{Deserialize, Serialize};
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Mutex, PoisonError};

const SHOWN_CHARACTERS: usize = 60;

thread_local! {
    static COLLECTED: RefCell<Option<Warnings>> = const { RefCell::new(None) };
}

/// What a warning is about. A run gives one warning for each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Subject {
    /// A local time that the clocks show twice.
    RepeatedHour,
    /// A local time that the clocks never show.
    SkippedHour,
    /// A time whose year has been taken from its file's date.
    MissingYear,
    /// The same for its whole date.
    MissingDate,
    /// A time in a zone whose name has no meaning, or several.
    UnknownZone,
    /// A time with no offset, in a run that has been given no zone though its machine's is not UTC.
    NoOffset,
    /// What an access log has in the place of the client's address.
    NotAnAddress,
    /// A whole number that a column of floats cannot hold exactly.
    RoundedInt,
}

/// The first value that a warning is about.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Example(String);

impl Example {
    /// The start of `value`, in quotes.
    pub fn new(value: &str) -> Self {
        Self(format!("\"{}\"", shortened(value, SHOWN_CHARACTERS)))
    }
}

/// A [`Subject`], with the first value that it applies to. It displays as the message.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Warning {
    subject: Subject,
    first: Example,
}

impl Warning {
    /// What it is about.
    pub fn subject(&self) -> Subject {
        self.subject
    }

    /// Whether no result can be trusted that was made from such a value.
    pub fn is_error(&self) -> bool {
        !matches!(
            self.subject,
            Subject::MissingYear | Subject::MissingDate | Subject::NotAnAddress
        )
    }
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Example(value) = &self.first;
        match self.subject {
            Subject::RepeatedHour => write!(
                f,
                "the local time {value} happens twice, because the clocks go back; \
                 write it with its offset, or give a `--timezone` with no such change, such as UTC"
            ),
            Subject::SkippedHour => write!(
                f,
                "the local time {value} never happens, because the clocks go forward; \
                 check `--timezone`"
            ),
            Subject::MissingYear => write!(
                f,
                "times with no year get it from their file's date, so the first is {value}; `year:` gives another"
            ),
            Subject::MissingDate => write!(
                f,
                "times with no date end on the day when their file was last written, so the first is {value}"
            ),
            Subject::UnknownZone => write!(
                f,
                "the zone of the time {value} is unknown, or could be one of several; say which with `--timezone`"
            ),
            Subject::NoOffset => write!(
                f,
                "the time {value} has no offset, the query uses `now()`, and this machine's zone is not UTC; \
                 say which zone is meant, with `--timezone local` or `--timezone UTC`"
            ),
            Subject::NotAnAddress => write!(
                f,
                "`ip` holds {value}, which is neither an address nor a host name; `pattern:` describes another layout"
            ),
            Subject::RoundedInt => write!(
                f,
                "whole numbers as long as {value} would be rounded, because other values make their column a float; \
                 declare it as `text` in `types:` to keep every digit, or as `float` to accept this"
            ),
        }
    }
}

/// At most one warning for each subject, in order of first appearance.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Warnings(Vec<Warning>);

impl Warnings {
    /// Adds the warnings about later values.
    pub fn append(&mut self, later: Self) {
        for Warning { subject, first } in later.0 {
            self.add(&subject, || first);
        }
    }

    /// Whether there is none.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Takes out the warning about `subject`.
    pub fn take(&mut self, subject: Subject) -> Self {
        Self(
            self.0
                .extract_if(.., |warning| warning.subject == subject)
                .collect(),
        )
    }

    /// Raises them again, outside of the [`collect`] that gave them.
    pub fn raise(self) {
        COLLECTED.with_borrow_mut(|collected| collected.as_mut().map(|outer| outer.append(self)));
    }

    /// Each warning.
    pub fn iter(&self) -> impl Iterator<Item = &Warning> {
        self.0.iter()
    }

    fn add(&mut self, subject: &Subject, first: impl FnOnce() -> Example) {
        if self.0.iter().all(|warning| warning.subject != *subject) {
            self.0.push(Warning {
                subject: *subject,
                first: first(),
            });
        }
    }
}

/// Notes one value. `example` is called only for the first, and must not warn.
#[cold]
pub fn warn(subject: &Subject, example: impl FnOnce() -> Example) {
    COLLECTED.with_borrow_mut(|collected| {
        if let Some(warnings) = collected {
            warnings.add(subject, example);
        }
    });
}

/// Takes back the warning about a local time that happens twice or never, if one has been raised.
pub fn take_clock_change() -> Option<Warning> {
    COLLECTED.with_borrow_mut(|collected| {
        let warnings = &mut collected.as_mut()?.0;
        let at = warnings
            .iter()
            .position(|it| matches!(it.subject, Subject::RepeatedHour | Subject::SkippedHour))?;
        Some(warnings.remove(at))
    })
}

/// Does `work`, and gives the warnings that it raised on this thread.
pub fn collect<T>(work: impl FnOnce() -> T) -> (T, Warnings) {
    let outer = COLLECTED.replace(Some(Warnings::default()));
    let result = work();
    (result, COLLECTED.replace(outer).unwrap_or_default())
}

/// The warnings of a job's tasks, by the number of the part or segment that raised them. So the first value does
/// not depend on which thread was faster.
#[derive(Debug, Default)]
pub struct WarningLog(Mutex<BTreeMap<u64, Warnings>>);

impl WarningLog {
    /// Does `work`, and keeps its warnings under `number`.
    pub fn record<T>(&self, number: u64, work: impl FnOnce() -> T) -> T {
        let (result, warnings) = collect(work);
        if !warnings.0.is_empty() {
            self.0
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .entry(number)
                .or_default()
                .append(warnings);
        }
        result
    }

    /// Empties the log, and gives what it has up to and including `last`, or all.
    pub fn take(&self, last: Option<u64>) -> BTreeMap<u64, Warnings> {
        let mut all = std::mem::take(&mut *self.0.lock().unwrap_or_else(PoisonError::into_inner));
        all.retain(|number, _| *number <= last.unwrap_or(u64::MAX));
        all
    }
}

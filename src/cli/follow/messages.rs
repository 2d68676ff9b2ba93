//! What is said while following: each thing when it is new, and not at every refresh.

use super::screen::Screen;
use crate::cli::{Failure, console};
use crate::session::Session;
use mrql_engine::Outcome;
use mrql_formats::BadRow;
use std::collections::{HashSet, VecDeque};
use std::io::{self, IsTerminal};
use std::sync::Arc;

/// So many messages are remembered, to say none twice, and so many wait until the screen has been left.
const MOST_REMEMBERED: usize = 200;

enum Level {
    Note,
    Warning,
    FailedAssertion,
}

pub struct Messages {
    screen: Arc<Screen>,
    is_quiet: bool,
    /// Those that are below the result on the screen.
    held: VecDeque<(Level, String)>,
    said: HashSet<String>,
    /// The skipped rows of the last refresh: how many, and the first.
    skipped: (u64, Vec<BadRow>),
    /// For each `assert`, its report while it fails.
    failing: Vec<Option<String>>,
}

impl Messages {
    pub fn new(screen: Arc<Screen>, is_quiet: bool) -> Self {
        Self {
            screen,
            is_quiet,
            held: VecDeque::new(),
            said: HashSet::new(),
            skipped: (0, Vec::new()),
            failing: Vec::new(),
        }
    }

    fn say(&mut self, level: Level, message: String) {
        self.held.push_back((level, message));
        if !(self.screen.is_in_use() && io::stderr().is_terminal()) {
            return self.release();
        }
        self.held
            .drain(..self.held.len().saturating_sub(MOST_REMEMBERED));
        let line = |(level, message): &(Level, String)| match level {
            Level::Note => format!("note: {message}\n"),
            Level::Warning => format!("warning: {}\n", message.trim_end()),
            Level::FailedAssertion => format!("assertion failed: {message}\n"),
        };
        self.screen.set_footer(self.held.iter().map(line).collect());
    }

    /// Prints those that have been held back.
    pub fn release(&mut self) {
        self.held
            .drain(..)
            .for_each(|(level, message)| match level {
                Level::Note => console::note(&message),
                Level::Warning => console::warning(&message),
                Level::FailedAssertion => console::failed_assertion(&message),
            });
    }

    pub fn warn(&mut self, warning: String) {
        if !self.is_quiet {
            self.say(Level::Warning, warning);
        }
    }

    /// Warns, unless it has done so before with other numbers.
    pub fn warn_once(&mut self, warning: String) {
        if self.is_new(warning.replace(|character: char| character.is_ascii_digit(), "")) {
            self.warn(warning);
        }
    }

    pub fn note_once(&mut self, note: String) {
        if self.is_new(note.clone()) && !self.is_quiet {
            self.say(Level::Note, note);
        }
    }

    fn is_new(&mut self, message: String) -> bool {
        if self.said.len() == MOST_REMEMBERED {
            self.said.clear();
        }
        self.said.insert(message)
    }

    /// Says what is new in `outcome`, which `is_of_new_rows` or else of all.
    pub fn report(&mut self, outcome: &Outcome, session: &Session, is_of_new_rows: bool) {
        let notes = outcome.notes.iter().map(|note| session.show(note));
        notes
            .chain(outcome.warnings.iter().chain(&outcome.remarks).cloned())
            .for_each(|warning| self.warn_once(warning));

        let now = if is_of_new_rows {
            (0, Vec::new())
        } else {
            (outcome.bad_rows, outcome.first_bad.clone())
        };
        let (count, first) = std::mem::replace(&mut self.skipped, now);
        let is_new = |row: &&BadRow| {
            !first
                .iter()
                .any(|old| (old.place.line, &old.reason) == (row.place.line, &row.reason))
        };
        let new: Vec<_> = outcome.first_bad.iter().filter(is_new).cloned().collect();
        if outcome.bad_rows > count {
            let count = outcome.bad_rows - count;
            self.say(
                Level::Warning,
                console::of_skipped_rows(count, &new[..new.len().min(count as usize)]),
            );
        }

        self.failing.resize(outcome.assertions.len(), None);
        for (at, assertion) in outcome.assertions.iter().enumerate() {
            let report = (!assertion.holds()).then(|| assertion.to_string());
            match (&self.failing[at], &report) {
                (None, Some(report)) => self.say(Level::FailedAssertion, report.clone()),
                // With no new row, there is no news.
                (Some(_), None) if is_of_new_rows && outcome.rows_read == 0 => continue,
                (Some(_), None) => self.say(
                    Level::Note,
                    format!("the assertion holds again: {}", assertion.message),
                ),
                _ => {}
            }
            self.failing[at] = report;
        }
    }

    /// Fails if an `assert` still does. It has been reported.
    pub fn check_assertions(&self) -> Result<(), Failure> {
        if self.failing.iter().any(Option::is_some) {
            Err(Failure::Assertions(Vec::new()))
        } else {
            Ok(())
        }
    }
}

//! Tells the user which files have had a `'` put before some text.

use mrql_formats::{FormulaGuard, GuardFlag, without_secrets};
use mrql_output::{OutputOptions, Target};
use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// The flag of each output, by its name.
#[derive(Default)]
pub struct GuardNotes(Mutex<BTreeMap<String, GuardFlag>>);

impl GuardNotes {
    fn flags(&self) -> MutexGuard<'_, BTreeMap<String, GuardFlag>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The options that write to `place` under `formula_guard`. Only a guard that nobody has asked for gets a note.
    pub fn options(&self, place: &Target, formula_guard: FormulaGuard) -> OutputOptions {
        let guarded = match (place, formula_guard) {
            (Target::Path(path), FormulaGuard::InNamedFiles) => self
                .flags()
                .entry(without_secrets(&path.to_string_lossy()))
                .or_default()
                .clone(),
            _ => GuardFlag::default(),
        };
        OutputOptions {
            formula_guard,
            guarded,
            ..OutputOptions::default()
        }
    }

    /// A note for each output that has guarded some text so far.
    pub fn notes(&self) -> Vec<String> {
        let note = |name: &String| {
            format!(
                "{name} has a ' before text that a spreadsheet would run as a formula; \
                 mrql takes it off when it reads the file, and --verbatim writes such text as it is"
            )
        };
        self.flags()
            .iter()
            .filter(|(_, flag)| flag.is_raised())
            .map(|(name, _)| note(name))
            .collect()
    }
}

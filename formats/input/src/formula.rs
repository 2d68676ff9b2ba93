//! The guard that keeps a spreadsheet from running the text of a CSV or TSV file.
//!
//! A writer puts `'` before a formula, and a reader takes it off. Text that is a formula behind some `'`s of its own
//! gets one more. So a field starts with `'`s and a formula exactly if a writer has added one, and all text reads back
//! as it was.

use mrql_storage::extension_of;
use serde::{Deserialize, Serialize};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

pub const GUARD: u8 = b'\'';

/// Where CSV and TSV have the guard. Readers and writers follow the same rule.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum FormulaGuard {
    /// In files that are named `.csv` or `.tsv`, which are those that a double click opens in a spreadsheet.
    #[default]
    InNamedFiles,
    /// In pipes and under any name too: `--spreadsheet-safe`.
    Everywhere,
    /// Nowhere: `--verbatim`.
    Nowhere,
}

impl FormulaGuard {
    /// Whether CSV or TSV has the guard in the file of this name. A pipe or a device is given as `None`.
    pub fn covers(self, file: Option<&str>) -> bool {
        match self {
            Self::InNamedFiles => {
                matches!(file.and_then(extension_of).as_deref(), Some("csv" | "tsv"))
            }
            Self::Everywhere => true,
            Self::Nowhere => false,
        }
    }
}

/// Says whether an output has had to guard some text. Clones share their state.
#[derive(Clone, Debug, Default)]
pub struct GuardFlag(Arc<AtomicBool>);

impl GuardFlag {
    /// Notes that some text has been guarded.
    #[inline]
    pub fn raise(&self) {
        if !self.is_raised() {
            self.0.store(true, Relaxed);
        }
    }

    /// Whether some text has been guarded.
    #[inline]
    pub fn is_raised(&self) -> bool {
        self.0.load(Relaxed)
    }
}

/// Whether a writer puts the guard before `text`.
#[inline(always)]
pub fn needs_guard(text: &str) -> bool {
    matches!(
        text.as_bytes(),
        [b'=' | b'+' | b'-' | b'@' | b'\t' | b'\r' | GUARD, ..]
    ) && is_formula(text.trim_start_matches(char::from(GUARD)))
}

/// The text that a writer has written as `field`.
#[inline]
pub fn unguarded(field: &str) -> &str {
    field
        .strip_prefix(char::from(GUARD))
        .filter(|text| needs_guard(text))
        .unwrap_or(field)
}

/// Without a call, or the `|` or `!` of a link to another program or sheet, text such as `--help` can do nothing.
fn is_formula(text: &str) -> bool {
    match text.as_bytes() {
        [b'=', ..] => true,
        [b'+' | b'-' | b'@' | b'\t' | b'\r', ..] => text.contains(['|', '!']) || has_call(text),
        _ => false,
    }
}

/// Whether a `(` follows a name. The digits of `+1(555)0100` are none, and `LOG10` is one.
fn has_call(text: &str) -> bool {
    let mut is_in_name = false;
    for character in text.chars() {
        if character == '(' && is_in_name {
            return true;
        }
        let continues_name = character.is_numeric() || character == '.';
        is_in_name =
            character.is_alphabetic() || character == '_' || (is_in_name && continues_name);
    }
    false
}

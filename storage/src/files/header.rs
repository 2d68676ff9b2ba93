//! What is known of a file's text before its first row.

use mrql_schema::typing::FieldKind;
use serde::{Deserialize, Serialize};

/// What a table has above its rows, and what its first rows are like.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Header {
    /// How much text stands before the first row.
    pub bytes: usize,
    pub lines: usize,
    pub ends_lines_with_cr: bool,
    pub delimiter: u8,
    /// Whether a space follows every delimiter.
    pub is_spaced: bool,
    /// Whether `\"` stands for a quote, though no option says so.
    pub has_backslash_escapes: bool,
    /// Whether formulas have a guard, which is no part of their text.
    pub is_guarded: bool,
    pub names: Vec<String>,
    /// The fields of the header and of the rows of units under it, as the file has them.
    pub written: Vec<Vec<String>>,
    /// If fields past the named ones are ignored, how many the first row has in all.
    pub open_width: Option<usize>,
    /// What each column holds in the first rows. It is empty if there are none.
    pub kinds: Vec<FieldKind>,
    /// The column that names a row, if the first rows all have a value there.
    pub label: Option<usize>,
    /// In a sheet: each column that has a formula with no saved result, and the cell's name.
    pub unsaved_formulas: Vec<(String, String)>,
}

//! What the start of a table has shown.

use mrql_schema::typing::FieldKind;
use mrql_storage::Header;
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// What a table has above its rows, and what its first rows are like.
#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Head {
    /// The part that shared code reads too.
    pub shared: Arc<Header>,
    pub delimiter: u8,
    /// Whether a space follows every delimiter.
    pub is_spaced: bool,
    /// Whether `\"` stands for a quote, though no option says so.
    pub has_backslash_escapes: bool,
    /// Whether formulas have a guard, which is no part of their text.
    pub is_guarded: bool,
    /// The fields of the header and of the rows of units under it, as the file has them.
    pub written: Vec<Vec<String>>,
    /// If fields past the named ones are ignored, how many the first row has in all.
    pub open_width: Option<usize>,
    /// What each column holds in the first rows. It is empty if there are none.
    pub kinds: Vec<FieldKind>,
    /// The column that names a row, if the first rows all have a value there.
    pub label: Option<usize>,
}

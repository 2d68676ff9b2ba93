//! What is known of a file's text before its first row.

use serde::{Deserialize, Serialize};

/// What a table has above its rows.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Header {
    /// How much text stands before the first row.
    pub bytes: usize,
    pub lines: usize,
    pub ends_lines_with_cr: bool,
    pub names: Vec<String>,
}

//! What the log of a Delta table says of one of its files.

use serde::{Deserialize, Serialize};
use std::ops::Range;
use std::sync::Arc;

#[derive(Debug, Serialize, Deserialize)]
pub struct TableFile {
    /// The rows that no longer count, as ascending ranges.
    pub deleted: Arc<[Range<u64>]>,
    /// How many rows are left, if the log says so.
    pub rows: Option<u64>,
    /// The least and the greatest value of its columns, as the log's JSON. Only a scan with bounds parses it.
    pub statistics: Option<String>,
}

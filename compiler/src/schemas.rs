//! What the compiler is told of a query's sources. It opens none itself.

use crate::Precision;
use crate::span::Span;
use mrql_schema::{PartitionKey, Schema};
use mrql_values::Constant;
use std::collections::BTreeMap;

/// What is known so far of the sources of one query.
#[derive(Clone, Debug, Default)]
pub struct Schemas {
    /// Those that have been opened, by number.
    pub sources: Vec<SourceSchema>,
    /// The keys that the query names, and that no row has shown so far.
    pub assumptions: Vec<Assumption>,
    /// The values that have been found for each `pivot`, by its place in the query.
    pub pivot_values: BTreeMap<usize, Vec<Constant>>,
    /// What the values that are computed from them have turned out to need.
    pub precision: Precision,
}

/// One open source.
#[derive(Clone, Debug, Default)]
pub struct SourceSchema {
    /// Where the query names it.
    pub place: usize,
    /// What the query calls it.
    pub name: String,
    /// Its columns.
    pub schema: Schema,
    /// The name of its format.
    pub format: String,
    /// The keys of its `key=value` folders.
    pub partition_keys: Vec<PartitionKey>,
    /// Its size as it is stored, unless it is a pipe.
    pub bytes: Option<u64>,
    /// How many rows it has, if its files say so.
    pub rows: Option<u64>,
    /// Whether standard input is among its files.
    pub reads_standard_input: bool,
    /// What looked odd when it was opened.
    pub warning: Option<String>,
}

/// A key that a source's later rows may turn out to have.
#[derive(Clone, Debug)]
pub struct Assumption {
    pub(crate) name: String,
    pub(crate) source: usize,
    /// Absent for the spelling `a.b` of a key whose `a` is assumed too, which needs no second message.
    pub(crate) span: Option<Span>,
    /// The known column that is spelled most like it.
    pub(crate) nearest: Option<String>,
}

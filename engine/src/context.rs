//! What a task has to work with.

use crate::hash_join::JoinTables;
use mrql_compiler::Library;
use mrql_runtime::Store;
use std::sync::Arc;

/// A table in the map never grows past this, whatever the budget: it would gain little, and keep one thread busy at the end.
const LARGEST_TABLE: usize = 1 << 30;

/// What a task has to work with.
#[derive(Clone, Copy)]
pub struct TaskContext<'c> {
    /// The functions.
    pub library: &'c Library,
    /// The memory budget.
    pub store: &'c Arc<Store>,
    /// The tables of the job's hash joins.
    pub join_tables: &'c JoinTables,
    /// How many jobs share each worker's memory, because they share a scan.
    pub sharers: usize,
}

impl TaskContext<'_> {
    pub(crate) fn table_bytes(&self) -> usize {
        (self.store.worker_share() / 2 / self.sharers).min(LARGEST_TABLE)
    }
}

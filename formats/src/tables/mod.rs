//! Tables: formats whose columns are named before the first row.

pub(crate) mod csv;
pub(crate) mod parquet;

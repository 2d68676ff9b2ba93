//! Folders that are named `key=value`, as they are read and written.

use crate::Caveat;
use mrql_values::{Constant, Type};
use serde::{Deserialize, Serialize};

/// Says whether rows may be wanted that have these values. Folders further down may add others.
pub type FolderFilter<'f> = dyn FnMut(&[PartitionValue]) -> bool + 'f;

/// What one folder says of the rows below it.
#[derive(Clone, Debug)]
pub struct PartitionValue {
    pub key: String,
    pub ty: Type,
    pub caveat: Option<Caveat>,
    pub value: Constant,
}

/// A column that comes from the names of folders.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PartitionKey {
    pub name: String,
    pub ty: Type,
    pub caveat: Option<Caveat>,
    /// Whether it is only in the paths that were given, and not below them. `select *` then leaves it out.
    pub is_hidden: bool,
    /// How many of its folders have been seen, and how many of those passed over.
    pub folders: usize,
    pub pruned: usize,
}

/// The `partition by` of a result.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct PartitionBy {
    /// How many of its first columns are keys.
    pub keys: usize,
    /// Whether times end with `Z`, because the run would take them for local ones otherwise.
    pub marks_utc: bool,
    /// What happens to a partition that has files already.
    pub mode: WriteMode,
}

/// What a write does to a partition that has files already.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum WriteMode {
    /// It fails, and changes nothing.
    #[default]
    Refuse,
    /// It adds its files to them.
    Append,
    /// It puts its files in their place.
    Replace,
}

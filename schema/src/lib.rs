//! What the compiler knows of inputs and outputs, as plain data. Nothing here opens a file.

mod cancellation;
mod field;
mod partition;
mod schema;
mod severity;
mod url;

pub use cancellation::{Cancellation, Cancelled};
pub use field::{Bound, Comparison, Extent, Field};
pub use partition::{FolderFilter, PartitionBy, PartitionKey, PartitionValue, WriteMode};
pub use schema::{Caveat, Column, Schema};
pub use severity::Severity;
pub use url::{as_url, is_web, mask_secrets, without_secrets};

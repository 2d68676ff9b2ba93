//! What all crates know of inputs and outputs: columns, the evidence for their types, and what can go wrong.
//!
//! Nothing here opens a file, so the compiler need not wait for the readers to be built.

#![allow(missing_docs)]

mod cancellation;
mod diagnostic;
mod error;
mod field;
mod format;
mod partition;
mod schema;
pub mod typing;
mod url;

pub use cancellation::{Cancellation, Cancelled};
pub use diagnostic::{BadRow, LeftOutLines, Place, excerpt, suggest};
pub use error::Error;
pub use field::{Bound, Comparison, Content, Extent, Field};
pub use format::Format;
pub use mrql_values::text::severity::Severity;
pub use partition::{FolderFilter, PartitionBy, PartitionKey, PartitionValue, WriteMode};
pub use schema::{Caveat, Column, Schema};
pub use typing::Widening;
pub use url::{as_url, is_web, mask_secrets, without_secrets};

//! Values, their types, and their two byte forms.

mod batch;
mod cell;
mod constant;
pub mod key;
pub mod row;
mod types;

pub use batch::Batch;
pub use cell::{Kind, Value, View};
pub use constant::Constant;
pub use types::Type;

/// Where the text and lists of one batch live. It is reset between batches, so no row allocates.
pub type Arena = bumpalo::Bump;

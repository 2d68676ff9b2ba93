//! JSON kept as text: checked once, then taken apart only as far as a query asks.

mod convert;
pub mod scan;
pub mod shape;
mod walk;

pub use crate::text::write_json::{write, write_string};
pub use convert::{convert, unescape};
pub use convert::{fit, string_content};
pub use scan::{MAX_DEPTH, validate};
pub use walk::{element, elements, field, members};

//! JSON kept as text: checked once, then taken apart only as far as a query asks.

mod convert;
mod paths;
pub mod scan;
pub mod shape;
mod string;
mod walk;

pub use crate::text::write::{write_json as write, write_string};
pub use convert::{convert, fit, push_leaves};
pub use paths::Paths;
pub use scan::{MAX_DEPTH, validate};
pub use string::{closing_quote, string_content, unescape};
pub use walk::{element, elements, field, field_in_any_spelling, members};

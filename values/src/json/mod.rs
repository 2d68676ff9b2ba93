//! JSON kept as text: checked once, then taken apart only as far as a query asks.

mod convert;
pub mod scan;
pub mod shape;
mod walk;
mod write;

pub use convert::{convert, unescape};
pub use convert::{fit, string_content};
pub use scan::{MAX_DEPTH, validate};
pub use walk::{element, elements, field, members};
pub use write::{write, write_string};

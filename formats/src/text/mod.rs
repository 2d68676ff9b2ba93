//! Values as text: the one spelling that is written, and the many that are read.

pub mod calendar;
pub(crate) mod lanes;
pub(crate) mod moment;
mod nearest;
pub(crate) mod number;
mod visible;
mod tokens;
mod write;

pub use moment::{parse_date, parse_time};
pub use nearest::nearest;
pub use number::{parse_float, parse_int};
pub use visible::{shortened, visible};
pub use tokens::tokens;
pub(crate) use write::Times;
pub use write::{to_string, write_value};

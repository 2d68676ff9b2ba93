//! Values as text: the one spelling that is written, and the many that are read.

pub mod calendar;
pub(crate) mod lanes;
pub(crate) mod moment;
pub(crate) mod number;
mod write;

pub use moment::{parse_date, parse_time};
pub use number::{parse_float, parse_int};
pub(crate) use write::Times;
pub use write::{to_string, write_value};

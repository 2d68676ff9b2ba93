//! Values as text: the one spelling that is written, and the many that are read.

pub mod calendar;
pub(crate) mod decimal;
pub(crate) mod moment;
mod names;
mod nearest;
pub(crate) mod number;
mod tokens;
mod visible;
mod write;

pub use moment::{parse_date, parse_time};
pub(crate) use names::distinct_names;
pub use nearest::nearest;
pub use number::{parse_float, parse_int};
pub use tokens::tokens;
pub use visible::{shortened, visible};
pub(crate) use write::Times;
pub use write::{to_string, write_value};

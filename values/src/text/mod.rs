//! Values as text: the one spelling that is written, and the many that are read.

pub mod amount;
pub mod calendar;
mod case;
mod columns;
pub mod duration;
pub mod meaning;
pub mod moment;
mod names;
mod nearest;
pub mod number;
pub mod number_style;
pub mod quick;
mod search;
pub mod severity;
pub mod short;
pub mod spelling;
pub mod stamp;
pub mod strftime;
mod tokens;
mod visible;
pub mod warnings;
pub mod width;
pub(crate) mod write;
pub mod zone;

pub use case::Case;
pub use columns::{lengths, split_at_byte};
pub use moment::{parse_date, parse_time};
pub use names::distinct_names;
pub use nearest::nearest;
pub use number::{parse_float, parse_int};
pub use search::{contains_in_any_case, find};
pub use tokens::tokens;
pub use visible::{excerpt, shortened, visible};
pub use write::Times;
pub use write::{to_string, write_value};

//! The setting in which stored numbers and bytes become values.

use jiff::tz::TimeZone;
use mrql_values::{Arena, Type};

/// What is needed to make a value, besides its bytes.
#[derive(Clone, Copy)]
pub(crate) struct ValueContext<'a, 'c> {
    pub arena: &'a Arena,
    pub zone: &'c TimeZone,
    /// The type of the column, or of the items of its lists. Decimals are made in it at once.
    pub wanted: &'c Type,
    /// Whether nanoseconds are dropped where microseconds are wanted, since the column's type cannot change.
    pub drops_nanos: bool,
}

//! Where results go. The library and the command both have this module.

mod clash;
pub mod formatted;
mod spool;

pub use clash::refuse_clashes;
pub use formatted::{formatted, place};
pub use spool::Spool;

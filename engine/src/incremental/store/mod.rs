//! Bytes by their key, within a limit, with checksums. It knows nothing of what they mean.

mod cache;
mod folder;
mod key;
mod pack;
mod ranges;
mod scratch;
mod storage;

pub use cache::{Access, Cache};
pub use key::{Key, RELEASE, stamp};
pub use pack::Page;

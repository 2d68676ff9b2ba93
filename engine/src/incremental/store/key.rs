//! Names what is kept by all that it depends on.

use serde::{Deserialize, Serialize};
use std::fmt;
use std::hash::{BuildHasher, RandomState};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::LazyLock;
use xxhash_rust::xxh3::xxh3_128;

/// The bits that [mark](Key::marked) a key.
const MARK: u128 = u32::MAX as u128;

/// A hash that is long enough to stand for what was hashed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Key(u128);

/// This build of the program. Another may encode records in another way, whatever its version.
pub static RELEASE: LazyLock<Key> = LazyLock::new(|| {
    Key::of((
        env!("CARGO_PKG_VERSION"),
        mrql_runtime::program::code()
            .ok()
            .as_deref()
            .and_then(stamp),
    ))
});

impl Key {
    pub fn of(value: impl Serialize) -> Self {
        let bytes = bincode::serde::encode_to_vec(value, bincode::config::standard());
        Self(xxh3_128(&bytes.expect("it is plain data")) & !MARK)
    }

    /// A key unlike any that another call or process makes.
    pub fn unique() -> Self {
        let random = RandomState::new();
        Self::of([0, 1].map(|half| random.hash_one(half)))
    }

    /// A key that this build can tell, in a list, from all that it has not marked.
    pub fn marked(self) -> Self {
        Self(self.0 & !MARK | Self::mark())
    }

    pub fn is_marked(self) -> bool {
        self.0 & MARK == Self::mark()
    }

    fn mark() -> u128 {
        u128::from(RELEASE.short() | 1) & MARK
    }

    /// Half of its bits.
    pub fn short(self) -> u64 {
        (self.0 >> 64) as u64
    }

    /// The key that displays as `text`, if one does.
    pub fn parse(text: &str) -> Option<Self> {
        u128::from_str_radix(text, 16)
            .ok()
            .map(Self)
            .filter(|key| key.to_string() == text)
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:032x}", self.0)
    }
}

/// What changes whenever the file at `path` does.
pub fn stamp(path: &Path) -> Option<impl Serialize + use<>> {
    let file = path.metadata().ok()?;
    Some((file.ino(), file.len(), file.ctime(), file.ctime_nsec()))
}

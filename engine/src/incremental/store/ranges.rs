//! Keeps the headers and footers of objects, which every run reads to find their columns.

use super::cache::{Access, Cache};
use super::key::Key;
use mrql_formats::RangeCache;
use std::sync::{Arc, OnceLock};

#[derive(Debug)]
struct KeptRanges {
    cache: Cache,
    /// It is opened for the first object, so that a run on local files does nothing for it.
    is_usable: OnceLock<bool>,
}

impl Cache {
    /// What keeps ranges of objects in the same place. They are evicted like all else.
    pub fn ranges(&self) -> Arc<dyn RangeCache> {
        Arc::new(KeptRanges {
            cache: Self::in_storage(self.storage.clone(), self.limit),
            is_usable: OnceLock::new(),
        })
    }
}

impl KeptRanges {
    fn cache(&self) -> Option<&Cache> {
        self.is_usable
            .get_or_init(|| self.cache.open())
            .then_some(&self.cache)
    }
}

impl RangeCache for KeptRanges {
    fn load(&self, key: u128) -> Option<Vec<u8>> {
        self.cache()?.load_bytes(Key::of(key), Access::Use)
    }

    fn save(&self, key: u128, bytes: &[u8]) {
        if let Some(cache) = self.cache() {
            cache.save_bytes(Key::of(key), bytes);
        }
    }
}

//! A *pack* is an entry of several pages, each with its own checksum, so that one can be read without the others.

use super::cache::{Access, CHECKSUM_BYTES, Cache, checksum, verified};
use super::key::Key;
use mrql_runtime::{Store, Stored};
use mrql_values::Arena;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use std::borrow::Cow;
use std::io;
use std::sync::Arc;

const LARGE_PACK_BYTES: u64 = 4 << 20;

/// Where some bytes have been kept. They may have been evicted since.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Page {
    pub pack: Key,
    offset: u64,
    pub size: usize,
}

impl Page {
    /// Keeps pages of these `sizes` in a new pack, if there is room. `load` gives the bytes of each.
    pub fn write_all<'b>(
        cache: &Cache,
        sizes: impl Iterator<Item = usize>,
        load: impl Fn(usize) -> io::Result<Cow<'b, [u8]>>,
    ) -> Option<Vec<Self>> {
        let (pack, mut offset) = (Key::unique(), 0);
        let pages = Vec::from_iter(sizes.map(|size| {
            let page = Self { pack, offset, size };
            offset = page.end();
            page
        }));
        let mut write = |out: &mut dyn io::Write| {
            pages.iter().enumerate().try_for_each(|(number, page)| {
                let bytes = load(number)?;
                out.write_all(&bytes)?;
                out.write_all(&checksum(&bytes, pack, page.offset))
            })
        };
        (pages.is_empty() || cache.write(pack, offset, &mut write)).then_some(pages)
    }

    fn stored_size(&self) -> usize {
        self.size + CHECKSUM_BYTES
    }

    fn end(&self) -> u64 {
        self.offset + self.stored_size() as u64
    }

    /// The page that is `count` after it, if all up to there have its size.
    pub fn later(self, count: usize) -> Self {
        Self {
            offset: self.offset + (count * self.stored_size()) as u64,
            ..self
        }
    }

    /// Whether the packs of all `pages` are there, and long enough.
    pub fn are_kept(mut pages: Vec<Self>, cache: &Cache, access: Access) -> bool {
        pages.sort_by_key(|page| (page.pack.short(), page.offset));
        let lasts = pages.chunk_by(|left, right| left.pack == right.pack);
        lasts.filter_map(<[Self]>::last).all(|last| {
            let found = cache.read(last.pack, access, |pack| match pack.size() < last.end() {
                true => Err(io::Error::other("a file is too short")),
                false => Ok(()),
            });
            found.is_some()
        })
    }

    /// Its bytes, unless it has been evicted or damaged.
    pub fn read<'a>(&self, cache: &Cache, arena: &'a Arena) -> Option<&'a [u8]> {
        let stored = arena.alloc_slice_fill_copy(self.stored_size(), 0);
        self.read_into(stored, cache)?;
        Some(&stored[..self.size])
    }

    /// The `pages` of one pack as blocks of `store`, unless one has been evicted or damaged.
    ///
    /// A large pack is checked and then left where it is, since fresh memory costs more than reading it twice.
    pub fn load_all(pages: &[Self], cache: &Cache, store: &Arc<Store>) -> Option<Vec<Stored>> {
        let Some(last) = pages.last() else {
            return Some(Vec::new());
        };
        let pack = cache.read(last.pack, Access::Use, |pack| Ok(Arc::new(pack.clone())))?;
        let load = |page: &Self| {
            let bytes = page.read_to_vec(cache)?;
            match pack.size() < LARGE_PACK_BYTES {
                true => store.put(bytes).ok(),
                false => Some(store.refer(pack.clone(), page.offset, page.size)),
            }
        };
        pages.par_iter().map(load).collect()
    }

    /// Its bytes, as [`read`](Self::read) gives them.
    pub fn read_to_vec(&self, cache: &Cache) -> Option<Vec<u8>> {
        let mut stored = vec![0; self.stored_size()];
        self.read_into(&mut stored, cache)?;
        stored.truncate(self.size);
        Some(stored)
    }

    fn read_into(&self, stored: &mut [u8], cache: &Cache) -> Option<()> {
        cache.read(self.pack, Access::Look, |pack| {
            pack.read_at(stored, self.offset)?;
            verified(stored, self.pack, self.offset).map(drop)
        })
    }
}

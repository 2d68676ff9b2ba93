//! From an address to its country, by the embedded table or an `.mmdb` file.

use crate::address;
use crate::kernel::Outcome;
use crate::{EnvironmentError, Fault};
use maxminddb::{LookupResult, PathElement, Reader};
use memmap2::Mmap;
use mrql_formats::{Arena, Value};
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// Enough for the visitors who are active at one time, and small enough for the L2 cache.
const RECENT_BITS: u32 = 12;
/// Many times the number of countries, so that few records share a slot.
const RECORD_SLOTS: usize = 2039;

/// `AAABAC..ZZ`: codes point into this, so a result needs no copy.
static CODES: &str = {
    const PAIRS: [[u8; 2]; 26 * 26] = {
        let mut pairs = [[0; 2]; 26 * 26];
        let mut index = 0;
        while index < pairs.len() {
            pairs[index] = [b'A' + (index / 26) as u8, b'A' + (index % 26) as u8];
            index += 1;
        }
        pairs
    };
    match str::from_utf8(PAIRS.as_flattened()) {
        Ok(codes) => codes,
        Err(_) => unreachable!(),
    }
};

/// An `.mmdb` file. It is mapped, so a run pays only for the pages that it visits.
#[derive(Debug)]
pub struct Database {
    path: PathBuf,
    reader: Reader<Mmap>,
}

impl Database {
    pub fn open(path: &Path) -> Result<Self, EnvironmentError> {
        let bad = |reason: String| EnvironmentError::BadDatabase { path: path.to_owned(), reason };
        let file = File::open(path).map_err(|error| bad(error.to_string()))?;
        // SAFETY: sound unless the file is rewritten in place during a run. Unlike a log, a database is
        // replaced by renaming a new file over it, and the manual says that it must be.
        let bytes = unsafe { Mmap::map(&file) }.map_err(|error| bad(error.to_string()))?;
        let reader = Reader::from_source(bytes).map_err(|error| bad(format!("not a MaxMind DB file ({error})")))?;
        Ok(Self { path: path.to_owned(), reader })
    }

    fn damaged(&self, error: &maxminddb::MaxMindDbError) -> Fault {
        Fault::new(EnvironmentError::BadDatabase { path: self.path.clone(), reason: error.to_string() }.to_string())
    }
}

/// What a record says, small enough to cache.
#[derive(Clone, Copy, Default)]
enum Country {
    #[default]
    Unknown,
    /// A position in [`CODES`].
    Code(u16),
    /// A position in [`Locator::names`].
    Name(u32),
}

impl Country {
    fn named(name: Option<&str>, names: &mut Vec<Box<str>>) -> Self {
        let Some(name) = name else { return Self::Unknown };
        if let [first @ b'A'..=b'Z', second @ b'A'..=b'Z'] = *name.as_bytes() {
            return Self::Code(2 * (26 * u16::from(first - b'A') + u16::from(second - b'A')));
        }
        let position = names.iter().position(|known| **known == *name).unwrap_or(names.len());
        if position == names.len() {
            names.push(name.into());
        }
        Self::Name(position as u32)
    }
}

/// The text of an address of 8 to 16 bytes, as its overlapping ends and its length.
type Spelling = (u64, u64, usize);

/// One thread's look-ups, in a [`Database`] or else in the registries' embedded table.
pub struct Locator {
    database: Option<Arc<Database>>,
    /// Keyed by text, so a returning visitor's address is not even parsed.
    recent: Vec<(Spelling, Country)>,
    /// Keyed by offset: many networks share a record, which is then decoded once.
    records: Vec<(usize, Country)>,
    /// Countries that a database gives as something other than a code.
    names: Vec<Box<str>>,
}

impl Locator {
    pub fn new(database: Option<Arc<Database>>) -> Self {
        let records = vec![(usize::MAX, Country::Unknown); RECORD_SLOTS];
        Self { database, recent: vec![Default::default(); 1 << RECENT_BITS], records, names: Vec::new() }
    }

    /// The country of the address in `text`; null if it has none or is no address.
    #[inline]
    pub fn country<'a>(&mut self, text: &str, arena: &'a Arena) -> Outcome<'a> {
        let country = match (text.as_bytes().first_chunk(), text.as_bytes().last_chunk()) {
            (Some(head), Some(tail)) if text.len() <= 16 => {
                let spelling = (u64::from_le_bytes(*head), u64::from_le_bytes(*tail), text.len());
                let mixed =
                    u128::from(spelling.0 ^ 0x9E37_79B9_7F4A_7C15) * u128::from(spelling.1 ^ 0xD1B5_4A32_D192_ED03);
                let slot = ((mixed >> 64) as usize ^ mixed as usize) % (1 << RECENT_BITS);
                if self.recent[slot].0 != spelling {
                    self.recent[slot] = (spelling, self.search(text)?);
                }
                self.recent[slot].1
            }
            _ => self.search(text)?,
        };
        Ok(match country {
            Country::Unknown => Value::NULL,
            Country::Code(position) => Value::text(&CODES[usize::from(position)..][..2]),
            Country::Name(position) => Value::text(arena.alloc_str(&self.names[position as usize])),
        })
    }

    #[inline(never)]
    fn search(&mut self, text: &str) -> Result<Country, Fault> {
        let Some(address) = address::parse(text) else { return Ok(Country::Unknown) };
        let Some(database) = &self.database else {
            return Ok(Country::named(iptocc::country_code(address), &mut self.names));
        };
        if address.is_ipv6() && database.reader.metadata().ip_version != 6 {
            return Ok(Country::Unknown);
        }
        let record = database.reader.lookup(address).map_err(|error| database.damaged(&error))?;
        let Some(offset) = record.offset() else { return Ok(Country::Unknown) };
        let known = &mut self.records[offset % RECORD_SLOTS];
        if known.0 != offset {
            *known = (offset, Country::named(country_of(&record), &mut self.names));
        }
        Ok(known.1)
    }
}

/// Tries each layout in turn. A path that meets the wrong type is another layout, not damage.
fn country_of<'r>(record: &LookupResult<'r, Mmap>) -> Option<&'r str> {
    use PathElement::Key;
    let layouts: [&[PathElement<'_>]; 3] =
        [&[Key("country"), Key("iso_code")], &[Key("country_code")], &[Key("country")]];
    layouts.into_iter().find_map(|path| record.decode_path::<&str>(path).ok().flatten())
}

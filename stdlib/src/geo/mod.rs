//! From an address to its country, by the embedded table or an `.mmdb` file.

mod codes;
mod databases;
mod fields;
mod tree;

pub use databases::Databases;
pub use fields::{Field, country_kernel};

use crate::kernel::{CallResult, KernelBody};
use crate::{EnvironmentError, Fault, address};
use maxminddb::{LookupResult, PathElement, Reader};
use mrql_values::{Arena, Array, Batch, Kind, Value};
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::net::{IpAddr, Ipv4Addr};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use tree::{Pointer, Tree};

/// Enough for the visitors who are active at one time, and small enough for the L2 cache.
const RECENT_BITS: u32 = 12;
/// Many times the number of countries, so that few records share a slot.
const RECORD_SLOTS: usize = 2039;

/// An `.mmdb` file. It is read whole, since a mapped file that is overwritten kills its reader.
#[derive(Debug)]
pub struct Database {
    path: PathBuf,
    bytes: Contents,
    reader: Reader<Contents>,
    /// See [`Tree::after_prefixes`].
    after_prefixes: Vec<Pointer>,
}

#[derive(Clone)]
struct Contents(Arc<Vec<u8>>);

impl AsRef<[u8]> for Contents {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

impl std::fmt::Debug for Contents {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{} bytes", self.0.len())
    }
}

/// The `most` last bytes of as many as the file says that it has, so that a device with no end gives none.
fn last_bytes(mut file: &File, most: u64) -> io::Result<Vec<u8>> {
    let size = file.metadata()?.len();
    let length = size.min(most);
    file.seek(SeekFrom::Start(size - length))?;
    let mut bytes = Vec::new();
    bytes.try_reserve_exact(length as usize)?;
    file.take(length).read_to_end(&mut bytes)?;
    Ok(bytes)
}

impl Database {
    fn read(path: &Path, file: &File) -> Result<Self, EnvironmentError> {
        let bad = |reason: String| EnvironmentError::BadDatabase {
            path: path.to_owned(),
            reason,
        };
        let bytes = last_bytes(file, u64::MAX).map_err(|error| bad(error.to_string()))?;
        let bytes = Contents(Arc::new(bytes));
        let reader = Reader::from_source(bytes.clone())
            .map_err(|error| bad(format!("not a MaxMind DB file ({error})")))?;
        let after_prefixes = Tree::new(bytes.as_ref(), reader.metadata()).after_prefixes();
        Ok(Self {
            path: path.to_owned(),
            bytes,
            reader,
            after_prefixes,
        })
    }

    fn damaged(&self, error: &maxminddb::MaxMindDbError) -> Fault {
        Fault::new(
            EnvironmentError::BadDatabase {
                path: self.path.clone(),
                reason: error.to_string(),
            }
            .to_string(),
        )
    }
}

/// What a record says, small enough to cache.
#[derive(Clone, Copy, Default)]
enum Country {
    #[default]
    Unknown,
    /// A [`codes::key`].
    Code(u32),
    /// A position in [`Locator::names`].
    Name(u32),
    /// Within a batch, a position among the addresses that are yet to be looked up.
    Pending(u32),
}

impl Country {
    fn named(name: Option<&str>, names: &mut Vec<Box<str>>) -> Self {
        let Some(name) = name else {
            return Self::Unknown;
        };
        if let Some(key) = codes::key(name) {
            return Self::Code(key);
        }
        let position = names
            .iter()
            .position(|known| **known == *name)
            .unwrap_or(names.len());
        if position == names.len() {
            names.push(name.into());
        }
        Self::Name(position as u32)
    }
}

/// The text of an address of 8 to 16 bytes, as its overlapping ends and its length.
type Spelling = (u64, u64, usize);

/// The spelling of `text`, if it has one, and its slot among the recent ones.
#[inline(always)]
fn spell(text: &[u8]) -> Option<(Spelling, usize)> {
    let (head, tail) = text
        .first_chunk()
        .zip(text.last_chunk())
        .filter(|_| text.len() <= 16)?;
    let spelling = (
        u64::from_le_bytes(*head),
        u64::from_le_bytes(*tail),
        text.len(),
    );
    let mixed = u128::from(spelling.0 ^ 0x9E37_79B9_7F4A_7C15)
        * u128::from(spelling.1 ^ 0xD1B5_4A32_D192_ED03);
    Some((
        spelling,
        ((mixed >> 64) as usize ^ mixed as usize) % (1 << RECENT_BITS),
    ))
}

/// `country`, for one thread: in a [`Database`], or else in the registries' embedded table.
pub struct Locator {
    database: Option<Arc<Database>>,
    /// Keyed by text, so a returning visitor's address is not even parsed.
    recent: Vec<(Spelling, Country)>,
    /// Keyed by offset: many networks share a record, which is then decoded once.
    by_offset: Vec<(usize, Country)>,
    /// The same, keyed by where a walk of the tree ends.
    by_record: Vec<(Option<Pointer>, Country)>,
    /// Countries that a database gives as something other than a code.
    names: Vec<Box<str>>,
}

impl Locator {
    pub fn new(database: Option<Arc<Database>>) -> Self {
        let by_offset = vec![(usize::MAX, Country::Unknown); RECORD_SLOTS];
        let (recent, by_record) = (
            vec![Default::default(); 1 << RECENT_BITS],
            vec![Default::default(); RECORD_SLOTS],
        );
        Self {
            database,
            recent,
            by_offset,
            by_record,
            names: Vec::new(),
        }
    }

    #[inline(always)]
    fn value<'a>(&self, country: Country, arena: &'a Arena) -> Value<'a> {
        match country {
            Country::Code(key) => Value::text(codes::text(key)),
            Country::Name(position) => Value::text(arena.alloc_str(&self.names[position as usize])),
            Country::Unknown | Country::Pending(_) => Value::NULL,
        }
    }

    #[inline(never)]
    fn search(&mut self, address: Option<IpAddr>) -> Result<Country, Fault> {
        let Some(address) = address else {
            return Ok(Country::Unknown);
        };
        let Some(database) = &self.database else {
            return Ok(Country::named(
                iptocc::country_code(address),
                &mut self.names,
            ));
        };
        if address.is_ipv6() && database.reader.metadata().ip_version != 6 {
            return Ok(Country::Unknown);
        }
        let record = database
            .reader
            .lookup(address)
            .map_err(|error| database.damaged(&error))?;
        let Some(offset) = record.offset() else {
            return Ok(Country::Unknown);
        };
        let known = &mut self.by_offset[offset % RECORD_SLOTS];
        if known.0 != offset {
            *known = (offset, Country::named(country_of(&record), &mut self.names));
        }
        Ok(known.1)
    }

    /// The countries of many addresses. The library is asked only about the first that ends at each record.
    fn search_all(&mut self, addresses: &[u32]) -> Result<Vec<Country>, Fault> {
        let Some(database) = &self.database else {
            return addresses
                .iter()
                .map(|address| self.search(Some(Ipv4Addr::from(*address).into())))
                .collect();
        };
        let records = Tree::new(database.bytes.as_ref(), database.reader.metadata())
            .walk(addresses, &database.after_prefixes);
        let country = |(record, address): (Pointer, &u32)| {
            let slot = record as usize % RECORD_SLOTS;
            if self.by_record[slot].0 != Some(record) {
                self.by_record[slot] = (
                    Some(record),
                    self.search(Some(Ipv4Addr::from(*address).into()))?,
                );
            }
            Ok(self.by_record[slot].1)
        };
        records.into_iter().zip(addresses).map(country).collect()
    }

    fn locate_all<'a>(&mut self, texts: Array<'_>, arena: &'a Arena) -> Result<Array<'a>, Fault> {
        let (mut addresses, mut slots) = (
            Vec::with_capacity(texts.len()),
            Vec::with_capacity(texts.len()),
        );
        let countries = arena.alloc_slice_try_fill_iter(texts.iter().map(|text| {
            let text = text.as_str();
            let Some((spelling, slot)) = spell(text.as_bytes()) else {
                return self.search(address::parse(text));
            };
            if self.recent[slot].0 != spelling {
                let country = match address::parse(text) {
                    Some(IpAddr::V4(address)) => {
                        addresses.push(address.into());
                        slots.push(slot);
                        Country::Pending(slots.len() as u32 - 1)
                    }
                    other => self.search(other)?,
                };
                self.recent[slot] = (spelling, country);
            }
            Ok(self.recent[slot].1)
        }))?;
        let found = self.search_all(&addresses)?;
        let settle = |country| {
            if let Country::Pending(at) = country {
                found[at as usize]
            } else {
                country
            }
        };
        slots
            .into_iter()
            .for_each(|slot| self.recent[slot].1 = settle(self.recent[slot].1));
        if self.names.is_empty() {
            let key = |country: &Country| match settle(*country) {
                Country::Code(key) => key,
                _ => codes::NULL_KEY,
            };
            return Ok(codes::column(
                arena.alloc_slice_fill_iter(countries.iter().map(key)),
            ));
        }
        Ok(Array::from_fn(Kind::Text, countries.len(), arena, |at| {
            self.value(settle(countries[at]), arena)
        }))
    }
}

/// The country of the address in a text; null if it has none or is no address.
impl KernelBody for Locator {
    #[inline]
    fn call<'a>(&mut self, arguments: &[Value<'a>], arena: &'a Arena) -> CallResult<'a> {
        let text = arguments[0].as_str();
        let country = match spell(text.as_bytes()) {
            Some((spelling, slot)) => {
                if self.recent[slot].0 != spelling {
                    self.recent[slot] = (spelling, self.search(address::parse(text))?);
                }
                self.recent[slot].1
            }
            None => self.search(address::parse(text))?,
        };
        Ok(self.value(country, arena))
    }

    fn call_each<'a>(
        &mut self,
        rows: Batch<'a>,
        _: Kind,
        arena: &'a Arena,
    ) -> Result<Array<'a>, Fault> {
        let texts = rows.columns()[0];
        self.locate_all(texts, arena)
            .inspect_err(|_| self.recent.fill(Default::default()))
    }
}

/// Tries each layout in turn. A path that meets the wrong type is another layout, not damage.
fn country_of<'r>(record: &LookupResult<'r, Contents>) -> Option<&'r str> {
    use PathElement::Key;
    let layouts: [&[PathElement<'_>]; 3] = [
        &[Key("country"), Key("iso_code")],
        &[Key("country_code")],
        &[Key("country")],
    ];
    layouts
        .into_iter()
        .find_map(|path| record.decode_path::<&str>(path).ok().flatten())
}

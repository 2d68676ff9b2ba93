//! From an address to its country, by the embedded table or an `.mmdb` file.

use crate::kernel::Outcome;
use crate::{EnvironmentError, Fault};
use maxminddb::{LookupResult, PathElement, Reader};
use mrql_formats::{Arena, Value};
use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

/// The format puts this before its metadata, within the file's last [`METADATA_BYTES`].
const METADATA_MARKER: &[u8] = b"\xAB\xCD\xEFMaxMind.com";
const METADATA_BYTES: u64 = 128 * 1024;
/// Enough for the visitors who are active at one time, and small enough for the L2 cache.
const RECENT_BITS: u32 = 12;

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

/// An address, with an IPv4-mapped one as IPv4.
#[inline]
pub fn parse_address(text: &str) -> Option<IpAddr> {
    text.parse().ok().map(|address: IpAddr| address.to_canonical())
}

/// The country that the regional registries gave the address to.
pub fn registered_country(text: &str) -> Option<&'static str> {
    iptocc::country_code(parse_address(text)?)
}

/// An `.mmdb` file, read whole when it is first needed.
#[derive(Debug)]
pub struct Database {
    path: PathBuf,
    reader: OnceLock<Result<Arc<Reader<Vec<u8>>>, Fault>>,
}

impl Database {
    /// Checks that the file is a database, reading only its end.
    pub fn open(path: &Path) -> Result<Self, EnvironmentError> {
        let reason = match read_end(path) {
            Ok(end) if memchr::memmem::rfind(&end, METADATA_MARKER).is_some() => {
                return Ok(Self { path: path.to_owned(), reader: OnceLock::new() });
            }
            Ok(_) => "it is not a MaxMind DB (.mmdb) file".to_owned(),
            Err(error) => error.to_string(),
        };
        Err(EnvironmentError::BadDatabase { path: path.to_owned(), reason })
    }

    fn reader(&self) -> Result<Arc<Reader<Vec<u8>>>, Fault> {
        let load = || Reader::open_readfile(&self.path).map(Arc::new).map_err(|error| self.damaged(&error));
        self.reader.get_or_init(load).clone()
    }

    fn damaged(&self, error: &maxminddb::MaxMindDbError) -> Fault {
        Fault::new(EnvironmentError::BadDatabase { path: self.path.clone(), reason: error.to_string() }.to_string())
    }
}

fn read_end(path: &Path) -> io::Result<Vec<u8>> {
    let mut file = File::open(path)?;
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(METADATA_BYTES)))?;
    let mut end = Vec::new();
    file.take(METADATA_BYTES).read_to_end(&mut end)?;
    Ok(end)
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

/// The text of an address of 8 to 16 bytes, as its overlapping ends and its length.
type Spelling = (u64, u64, usize);

/// One thread's look-ups in a [`Database`].
pub struct Locator {
    database: Arc<Database>,
    reader: Arc<Reader<Vec<u8>>>,
    /// Keyed by text, so a returning visitor's address is not even parsed.
    recent: Vec<(Spelling, Country)>,
    /// Many networks share a record, which is then decoded once.
    records: HashMap<usize, Country>,
    names: Vec<Box<str>>,
}

impl Locator {
    pub fn new(database: &Arc<Database>) -> Result<Self, Fault> {
        Ok(Self {
            database: Arc::clone(database),
            reader: database.reader()?,
            recent: vec![Default::default(); 1 << RECENT_BITS],
            records: HashMap::new(),
            names: Vec::new(),
        })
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
        let covered = |address: &IpAddr| address.is_ipv4() || self.reader.metadata().ip_version == 6;
        let Some(address) = parse_address(text).filter(covered) else { return Ok(Country::Unknown) };
        let record = self.reader.lookup(address).map_err(|error| self.database.damaged(&error))?;
        let Some(offset) = record.offset() else { return Ok(Country::Unknown) };
        Ok(*self.records.entry(offset).or_insert_with(|| match country_of(&record) {
            None => Country::Unknown,
            Some(name) => match *name.as_bytes() {
                [first @ b'A'..=b'Z', second @ b'A'..=b'Z'] => {
                    Country::Code(2 * (26 * u16::from(first - b'A') + u16::from(second - b'A')))
                }
                _ => {
                    self.names.push(name.into());
                    Country::Name(self.names.len() as u32 - 1)
                }
            },
        }))
    }
}

/// Tries each layout in turn. A path that meets the wrong type is another layout, not damage.
fn country_of<'r>(record: &LookupResult<'r, Vec<u8>>) -> Option<&'r str> {
    use PathElement::Key;
    let layouts: [&[PathElement<'_>]; 3] =
        [&[Key("country"), Key("iso_code")], &[Key("country_code")], &[Key("country")]];
    layouts.into_iter().find_map(|path| record.decode_path::<&str>(path).ok().flatten())
}

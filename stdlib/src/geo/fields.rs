//! What several databases say of an address: the last that has a field for it answers.

use super::{Contents, Database, Locator};
use crate::kernel::{CallResult, KernelBody};
use crate::memo::Memo;
use crate::{Fault, Kernel, address};
use maxminddb::LookupResult;
use maxminddb::PathElement::Key;
use mrql_values::{Constant, Value};
use std::sync::Arc;

/// How many addresses each thread remembers.
const REMEMBERED: usize = 8192;

/// What is read from a record.
#[derive(Clone, Copy)]
pub enum Field {
    City,
    Latitude,
    Longitude,
    Asn,
    Network,
}

impl Field {
    /// Where the makers of databases put it.
    fn paths(self) -> &'static [&'static [&'static str]] {
        match self {
            Self::City => &[&["city", "names", "en"], &["city"]],
            Self::Latitude => &[&["location", "latitude"], &["latitude"]],
            Self::Longitude => &[&["location", "longitude"], &["longitude"]],
            Self::Asn => &[
                &["autonomous_system_number"],
                &["traits", "autonomous_system_number"],
                &["asn"],
            ],
            Self::Network => &[
                &["autonomous_system_organization"],
                &["traits", "autonomous_system_organization"],
                &["as_name"],
            ],
        }
    }

    /// A path that meets the wrong type is another layout, not damage.
    fn read(self, record: &LookupResult<'_, Contents>) -> Option<Constant> {
        self.paths().iter().find_map(|path| {
            let path: Vec<_> = path.iter().map(|key| Key(key)).collect();
            let text = || {
                record
                    .decode_path::<&str>(&path)
                    .ok()
                    .flatten()
                    .filter(|text| !text.is_empty())
            };
            match self {
                Self::Asn => {
                    // Writers store a number in any of the format's integer types, and the reader converts none.
                    let number = (record.decode_path::<u32>(&path).ok().flatten())
                        .or_else(|| Some(record.decode_path::<u16>(&path).ok()??.into()))
                        .or_else(|| record.decode_path::<u64>(&path).ok()??.try_into().ok())
                        .or_else(|| record.decode_path::<i32>(&path).ok()??.try_into().ok());
                    number
                        .or_else(|| text()?.trim_start_matches("AS").parse().ok())
                        .map(|it| Constant::Int(it.into()))
                }
                Self::Latitude | Self::Longitude => {
                    // Going through its digits keeps a 32-bit 55.7 from becoming 55.70000076.
                    let narrow = || {
                        record
                            .decode_path::<f32>(&path)
                            .ok()??
                            .to_string()
                            .parse()
                            .ok()
                    };
                    (record.decode_path::<f64>(&path).ok().flatten())
                        .or_else(narrow)
                        .or_else(|| text()?.parse().ok())
                        .filter(|degrees| degrees.is_finite())
                        .map(Constant::Float)
                }
                Self::City | Self::Network => text().map(|text| Constant::Text(text.to_owned())),
            }
        })
    }

    fn search(self, databases: &[Arc<Database>], ip: &str) -> Result<Constant, Fault> {
        let Some(address) = address::parse(ip) else {
            return Ok(Constant::Null);
        };
        for database in databases
            .iter()
            .rev()
            .filter(|it| address.is_ipv4() || it.reader.metadata().ip_version == 6)
        {
            if let Some(value) = self.read(
                &database
                    .reader
                    .lookup(address)
                    .map_err(|error| database.damaged(&error))?,
            ) {
                return Ok(value);
            }
        }
        Ok(Constant::Null)
    }

    /// The function that reads it.
    pub fn kernel(self, databases: &[Arc<Database>]) -> Kernel {
        let (databases, mut answers) = (databases.to_vec(), Memo::new(REMEMBERED));
        Kernel::strict(move |[ip], arena| {
            Ok(answers
                .get(ip.as_str(), |ip| self.search(&databases, ip))?
                .value(arena))
        })
    }
}

/// `country`. With no database it reads the embedded table.
pub fn country_kernel(databases: &[Arc<Database>]) -> Kernel {
    match databases {
        [] | [_] => Kernel::of(Locator::new(databases.first().cloned())),
        _ => Kernel::of(Locators(
            databases
                .iter()
                .rev()
                .map(|it| Locator::new(Some(Arc::clone(it))))
                .collect(),
        )),
    }
}

/// In the order in which they are asked.
struct Locators(Vec<Locator>);

impl KernelBody for Locators {
    fn call<'a>(
        &mut self,
        arguments: &[Value<'a>],
        arena: &'a mrql_values::Arena,
    ) -> CallResult<'a> {
        let mut answers = self
            .0
            .iter_mut()
            .map(|locator| locator.call(arguments, arena));
        answers
            .find(|answer| !answer.as_ref().is_ok_and(|country| country.is_null()))
            .unwrap_or(Ok(Value::NULL))
    }
}

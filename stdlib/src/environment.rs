//! What functions know of the run: its time zone, its moment, and its databases of addresses.

use crate::EnvironmentError;
use crate::geo::Databases;
use crate::text_limit::TextLimit;
use jiff::tz::TimeZone;
use mrql_values::Type;
use serde::{Deserialize, Serialize};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

/// An [`Environment`] as plain data, for plans and task messages.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct EnvironmentSpec {
    /// An IANA name or an offset such as `+02:00`; UTC if absent.
    pub timezone: Option<String>,
    /// The value of `now()`, in microseconds since 1970.
    pub now: i64,
    /// `.mmdb` files, which take the place of the embedded country table. The last that has a field answers.
    pub geoip: Vec<PathBuf>,
    /// The most bytes of a text that a function makes; any number if absent.
    pub longest_text: Option<usize>,
}

/// The settings that functions read. Cloning is cheap.
#[derive(Clone, Debug)]
pub struct Environment {
    timezone: TimeZone,
    now: i64,
    is_now_called: Arc<AtomicBool>,
    pub(crate) databases: Arc<Databases>,
    /// Whether a conversion that fails gives null, and no fault.
    pub(crate) is_trying: bool,
    /// The type of the call that a kernel is made for.
    pub(crate) returns: Type,
    pub(crate) text_limit: TextLimit,
}

impl Environment {
    /// Finds the zone and opens the databases.
    pub fn new(spec: &EnvironmentSpec) -> Result<Self, EnvironmentError> {
        let timezone = spec
            .timezone
            .as_deref()
            .map_or(Ok(TimeZone::UTC), find_timezone)?;
        Ok(Self {
            timezone,
            now: spec.now,
            text_limit: TextLimit(spec.longest_text.unwrap_or(usize::MAX)),
            databases: Databases::open(&spec.geoip)?.into(),
            ..Self::default()
        })
    }

    /// The zone of times that have no offset.
    pub fn timezone(&self) -> &TimeZone {
        &self.timezone
    }

    /// Whether a database of addresses has been given.
    pub fn has_databases(&self) -> bool {
        !self.databases.is_empty()
    }

    /// The value of `now()`, in microseconds since 1970.
    pub fn now(&self) -> i64 {
        self.now
    }

    /// Notes that the query calls `now()`, whether or not a row will reach the call.
    pub fn note_call_of_now(&self) {
        self.is_now_called.store(true, Ordering::Relaxed);
    }

    /// Whether that has been noted of it, or of a clone.
    pub fn is_now_called(&self) -> bool {
        self.is_now_called.load(Ordering::Relaxed)
    }
}

impl Default for Environment {
    /// UTC, the first moment of 1970, and the embedded country table.
    fn default() -> Self {
        Self {
            timezone: TimeZone::UTC,
            now: 0,
            is_now_called: Arc::default(),
            databases: Arc::default(),
            is_trying: false,
            returns: Type::Null,
            text_limit: TextLimit(usize::MAX),
        }
    }
}

fn find_timezone(name: &str) -> Result<TimeZone, EnvironmentError> {
    mrql_values::text::zone::named(name)
        .ok_or_else(|| EnvironmentError::UnknownTimezone(name.to_owned()))
}

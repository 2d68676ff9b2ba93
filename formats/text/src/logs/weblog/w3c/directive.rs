//! The `#Fields:` directive, which names the fields of the lines after it.

use crate::logs::directive;
use crate::logs::weblog::fields::Standard;
use jiff::tz::TimeZone;
use mrql_input::Framing;
use mrql_input::options::Options;
use mrql_schema::Error;
use mrql_storage::InputFile;
use mrql_values::text::calendar::DAY;
use mrql_values::text::parse_time;
use std::io::{BufRead, BufReader};

const FIELDS: &str = "#Fields:";

/// The names in `line`, if it is that directive.
pub(super) fn names(line: &str) -> Option<impl Iterator<Item = &str> + Clone> {
    Some(directive::after(FIELDS, line)?.split_ascii_whitespace())
}

pub(super) fn framing(options: &Options) -> Framing {
    directive::framing(FIELDS, options)
}

/// Whether `line` says that times are local. Windows Firewall writes it, though the format has only UTC.
pub(super) fn is_local_time(line: &str) -> bool {
    line.strip_prefix("#Time Format:")
        .is_some_and(|format| format.trim().eq_ignore_ascii_case("local"))
}

/// Whether the directive `fields` names a time of day and no date.
pub(super) fn lacks_date(fields: &str) -> bool {
    let has =
        |meaning| names(fields).is_some_and(|mut names| names.any(|it| Meaning::of(it) == meaning));
    has(Meaning::Clock) && !has(Meaning::Date)
}

/// The first `#Date:` of `file`, which starts with `head`. A chunk is read alone, so the others must be of the same day.
pub(super) fn only_date(
    file: &InputFile,
    head: &str,
    options: &Options,
) -> Result<Option<i64>, Error> {
    let date = |line: &str| {
        parse_time(line.strip_prefix("#Date:")?.trim(), &TimeZone::UTC).map(|it| it.micros())
    };
    let Some(first) = head.lines().find_map(date) else {
        return Ok(None);
    };
    // A pipe cannot be read twice.
    if file.size().is_some() {
        for line in BufReader::new(file.access(&options.decoding)?.into_stream()).split(b'\n') {
            let line = line.map_err(Error::reading(&file.name))?;
            if date(&String::from_utf8_lossy(&line)).is_some_and(|it| it / DAY != first / DAY) {
                let message = "its rows have no date, and its `#Date:` lines name several days; split it at those lines";
                return Err(Error::in_file(&file.name, message));
            }
        }
    }
    Ok(Some(first))
}

/// What a field means.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Meaning {
    Date,
    Clock,
    /// The whole URL, or all but its query string.
    Url,
    Query,
    TimeTaken,
    Standard(Standard),
    Other,
}

impl Meaning {
    pub fn of(name: &str) -> Self {
        match name.to_ascii_lowercase().as_str() {
            "date" => Self::Date,
            "time" => Self::Clock,
            "cs-uri-stem" | "cs-uri" => Self::Url,
            "cs-uri-query" => Self::Query,
            "time-taken" => Self::TimeTaken,
            "c-ip" => Self::Standard(Standard::Ip),
            "cs-username" => Self::Standard(Standard::User),
            "cs-method" => Self::Standard(Standard::Method),
            "cs-version" | "cs-protocol-version" => Self::Standard(Standard::Protocol),
            "sc-status" => Self::Standard(Standard::Status),
            "sc-bytes" | "bytes" => Self::Standard(Standard::Bytes),
            "cs(referer)" | "cs(referrer)" => Self::Standard(Standard::Referrer),
            "cs(user-agent)" => Self::Standard(Standard::Agent),
            "cs-host" | "cs(host)" | "x-host-header" => Self::Standard(Standard::Vhost),
            _ => Self::Other,
        }
    }
}

/// The column of a field, such as `cs_cookie` for `cs(Cookie)`.
pub(super) fn column_name(field: &str) -> String {
    let words = field
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join("_").to_lowercase()
}

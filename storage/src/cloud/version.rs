//! What tells one version of an object from another, and where an answer says so.

use super::http::header;
use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::fmt::rfc2822::DateTimeParser;
use jiff::tz::Offset;
use reqwest::header::{CONTENT_LENGTH, CONTENT_RANGE, ETAG, LAST_MODIFIED};
use reqwest::{Response, StatusCode};
use serde::Deserialize;
use serde::Serialize;
use std::ops::Range;
use xxhash_rust::xxh3::xxh3_128;

/// Hashes of where an object is and of what it holds. Neither gives a secret away.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ObjectId {
    pub place: u128,
    pub version: u128,
}

impl ObjectId {
    /// `place` tells it from all other objects, which its name may not.
    pub(super) fn new(place: &str, version: u128) -> Self {
        Self {
            place: xxh3_128(place.as_bytes()),
            version,
        }
    }
}

/// The two forms of a date that HTTP still allows besides that of mail.
const OLD_DATE_FORMATS: [&str; 2] = ["%A, %d-%b-%y %H:%M:%S GMT", "%a %b %e %H:%M:%S %Y"];

#[derive(Clone, Debug)]
pub(super) struct Version {
    pub size: u64,
    pub etag: Option<String>,
    pub modified: Option<Timestamp>,
}

impl Version {
    /// The version that `answer` holds all or part of, if it says how large that is.
    pub fn of(answer: &Response) -> Option<Self> {
        let size = match answer.status() {
            StatusCode::PARTIAL_CONTENT => content_range(answer)?.1?,
            _ => header(answer, CONTENT_LENGTH)?.parse().ok()?,
        };
        Some(Self {
            size,
            etag: header(answer, ETAG).map(str::to_owned),
            modified: modified(answer),
        })
    }

    /// A hash of the size and the ETag, or else of the size and the date.
    pub fn hash(&self) -> u128 {
        let tag = match (&self.etag, self.modified) {
            (Some(etag), _) => bare(etag).to_owned(),
            (None, Some(modified)) => modified.to_string(),
            // Nothing would show a change, so no later run may take it for the same.
            (None, None) => format!("seen at {}", Timestamp::now()),
        };
        xxh3_128(format!("{} {tag}", self.size).as_bytes())
    }

    /// Whether `answer` is of this version, going by all that both of them state.
    pub fn is_that_of(&self, answer: &Response) -> bool {
        let has_size = Self::of(answer).is_none_or(|other| other.size == self.size);
        match (
            self.etag.as_deref().zip(header(answer, ETAG)),
            self.modified.zip(modified(answer)),
        ) {
            (Some((own, other)), _) => has_size && bare(own) == bare(other),
            // A listing has milliseconds, which a header cuts off or rounds.
            (None, Some((own, other))) => {
                has_size && (own.as_millisecond() - other.as_millisecond()).abs() < 1000
            }
            (None, None) => has_size,
        }
    }
}

/// Listings and headers differ in whether they quote an ETag.
fn bare(etag: &str) -> &str {
    etag.trim_matches('"')
}

/// The bytes that a partial answer holds, and the size of the whole if it gives that.
pub(super) fn content_range(answer: &Response) -> Option<(Range<u64>, Option<u64>)> {
    let (range, size) = header(answer, CONTENT_RANGE)?
        .strip_prefix("bytes")?
        .split_once('/')?;
    let (first, last) = range.trim().split_once('-')?;
    let range = first.parse().ok()?..last.parse::<u64>().ok()?.checked_add(1)?;
    Some((range, size.parse().ok()))
}

/// A date that cannot be read counts as none.
pub(super) fn modified(answer: &Response) -> Option<Timestamp> {
    let text = header(answer, LAST_MODIFIED)?;
    let in_old_format = |format| {
        Offset::UTC
            .to_timestamp(DateTime::strptime(format, text).ok()?)
            .ok()
    };
    let usual = DateTimeParser::new()
        .relaxed_weekday(true)
        .parse_timestamp(text)
        .ok();
    usual.or_else(|| OLD_DATE_FORMATS.into_iter().find_map(in_old_format))
}

//! From what a clock shows to an instant, in any year and any zone.

use super::calendar::{self, DAY, SECOND};
use super::warnings::{self, Example, Subject};
use super::write::to_string;
use crate::Value;
use jiff::Timestamp;
use jiff::civil::{Date, DateTime, Time};
use jiff::tz::{AmbiguousOffset, Offset, TimeZone};
use std::cmp::Ordering;
use std::collections::HashMap;
use std::sync::{LazyLock, OnceLock};

/// What a time says of its zone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Zone {
    /// Nothing.
    Local,
    /// Seconds east of Greenwich.
    Offset(i64),
    /// Such as `CET`.
    Named(Abbreviation),
    /// Such as `Europe/Berlin`, if there is a region of that name.
    Region(Option<&'static TimeZone>),
}

impl Zone {
    pub(super) fn of_region(name: &[u8]) -> Self {
        static REGIONS: LazyLock<HashMap<String, OnceLock<Option<TimeZone>>>> =
            LazyLock::new(|| {
                let names = jiff::tz::db().available();
                names
                    .map(|name| (name.to_string(), OnceLock::new()))
                    .collect()
            });
        let known = str::from_utf8(name)
            .ok()
            .and_then(|name| REGIONS.get_key_value(name));
        Self::Region(
            known.and_then(|(name, zone)| zone.get_or_init(|| TimeZone::get(name).ok()).as_ref()),
        )
    }
}

/// A zone's abbreviation, such as `CEST`: three to five capitals, padded with zeroes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Abbreviation([u8; 5]);

impl Abbreviation {
    /// `word`, if it has that shape.
    pub fn new(word: &[u8]) -> Option<Self> {
        let mut letters = [0; 5];
        letters.get_mut(..word.len())?.copy_from_slice(word);
        (word.len() >= 3 && word.iter().all(u8::is_ascii_uppercase)).then_some(Self(letters))
    }

    fn letters(&self) -> &[u8] {
        &self.0[..self.0.iter().take_while(|letter| **letter != 0).count()]
    }

    /// Whether it is a zone even where it could be any word.
    pub fn is_well_known(self) -> bool {
        matches!(self.letters(), b"AST" | b"CST" | b"IST") || self.usual_offset().is_some()
    }

    /// The seconds east of Greenwich that it stands for, unless that differs from country to country.
    pub fn usual_offset(self) -> Option<i64> {
        let minutes = match self.letters() {
            b"HST" => -600,
            b"AKST" | b"HDT" => -540,
            b"PST" | b"AKDT" => -480,
            b"MST" | b"PDT" => -420,
            b"MDT" => -360,
            b"EST" | b"CDT" => -300,
            b"EDT" => -240,
            b"NST" => -210,
            b"ADT" => -180,
            b"NDT" => -150,
            b"UTC" | b"GMT" | b"WET" => 0,
            b"CET" | b"MET" | b"BST" | b"WEST" | b"WAT" => 60,
            b"CEST" | b"MEST" | b"CAT" | b"EET" | b"SAST" => 120,
            b"EEST" | b"MSK" | b"IDT" | b"EAT" => 180,
            b"PKT" => 300,
            b"WIB" => 420,
            b"HKT" | b"SGT" | b"AWST" | b"WITA" => 480,
            b"JST" | b"KST" | b"WIT" => 540,
            b"ACST" => 570,
            b"AEST" => 600,
            b"ACDT" => 630,
            b"AEDT" => 660,
            b"NZST" => 720,
            b"NZDT" => 780,
            _ => return None,
        };
        Some(minutes * 60)
    }

    /// The seconds east of Greenwich that it stands for around the clock reading `local`: in `zone`, or else usually.
    pub fn offset(self, zone: &TimeZone, local: i64) -> Option<i64> {
        if zone.to_fixed_offset().is_ok() {
            return self.usual_offset();
        }
        let near = nearest_timestamp(local);
        let if_named =
            |name: &str, offset| (Self::new(name.as_bytes()) == Some(self)).then_some(offset);
        // An abbreviation can change its meaning, so the offsets that the clock may have had come first.
        let in_force = offsets(zone, local)?.into_iter().find(|&offset| {
            let info = zone.to_offset_info(nearest_timestamp(local - seconds(offset) * SECOND));
            if_named(info.abbreviation(), info.offset()) == Some(offset)
        });
        let mut changes = zone
            .preceding(near)
            .take(2)
            .chain(zone.following(near).take(2));
        in_force
            .or_else(|| changes.find_map(|change| if_named(change.abbreviation(), change.offset())))
            .map(seconds)
            .or_else(|| self.usual_offset())
    }
}

/// The zone of an IANA name or an offset such as `+02:00`. `local` is the machine's.
pub fn named(name: &str) -> Option<TimeZone> {
    match name.to_ascii_lowercase().as_str() {
        "utc" => Some(TimeZone::UTC),
        "local" => Some(TimeZone::system()),
        _ => jiff::fmt::temporal::DateTimeParser::new()
            .parse_time_zone(name)
            .ok(),
    }
}

/// The zone in which to read times that have no offset, if none is given and they may meet the present moment.
pub fn utc_or_unknown() -> TimeZone {
    if TimeZone::system().to_offset(Timestamp::now()) == Offset::UTC {
        TimeZone::UTC
    } else {
        TimeZone::unknown()
    }
}

/// The instant at which the clocks of `zone` show `local`, both in microseconds since 1970.
///
/// Where they show it twice or never, it is read with the offset from before the change, with a warning that ends the run.
/// The [unknown](TimeZone::unknown) zone is read as UTC, with a warning too.
pub fn instant(local: i64, zone: &TimeZone) -> Option<i64> {
    let [before, after] = offsets(zone, local)?;
    if before != after || zone.is_unknown() {
        let subject = match after.cmp(&before) {
            Ordering::Less => Subject::RepeatedHour,
            Ordering::Equal => Subject::NoOffset,
            Ordering::Greater => Subject::SkippedHour,
        };
        warnings::warn(&subject, || {
            Example::new(to_string(Value::time(local)).trim_end_matches('Z'))
        });
    }
    Some(local - seconds(before) * SECOND)
}

/// The instant at which the clocks of `zone` show `local`, if they show it exactly once.
pub fn only_instant(local: i64, zone: &TimeZone) -> Option<i64> {
    let [before, after] = offsets(zone, local)?;
    (before == after).then(|| local - seconds(before) * SECOND)
}

/// What the clocks of `zone` show at `instant`, if they show that at no other.
pub fn only_reading(instant: i64, zone: &TimeZone) -> Option<i64> {
    let offset = zone.to_offset(nearest_timestamp(instant));
    let local = instant.checked_add(seconds(offset) * SECOND)?;
    only_instant(local, zone).map(|_| local)
}

/// The instant at which a day since 1970 starts in `zone`.
pub fn midnight(day: i64, zone: &TimeZone) -> Option<i64> {
    Some(day * DAY - seconds(offsets(zone, day * DAY)?[0]) * SECOND)
}

/// The offsets before and after a change at the clock reading `local`; one offset twice if there is no change.
fn offsets(zone: &TimeZone, local: i64) -> Option<[Offset; 2]> {
    if let Ok(fixed) = zone.to_fixed_offset() {
        return Some([fixed; 2]);
    }
    Some(
        match zone.to_ambiguous_timestamp(date_time(local)?).offset() {
            AmbiguousOffset::Unambiguous { offset } => [offset; 2],
            AmbiguousOffset::Gap { before, after } | AmbiguousOffset::Fold { before, after } => {
                [before, after]
            }
        },
    )
}

/// The clock reading `local` as a date and a time. A `Timestamp` would lack the last day of the year 9999.
pub fn date_time(local: i64) -> Option<DateTime> {
    let (year, month, day) = calendar::civil(local.div_euclid(DAY));
    let date = Date::new(year.try_into().ok()?, month as i8, day as i8).ok()?;
    let (second, micros) = (local.rem_euclid(DAY) / SECOND, local.rem_euclid(SECOND));
    let time = Time::new(
        (second / 3600) as i8,
        (second / 60 % 60) as i8,
        (second % 60) as i8,
        micros as i32 * 1000,
    );
    Some(DateTime::from_parts(date, time.ok()?))
}

/// The instant as a `Timestamp`, or the end of that type's range.
pub fn nearest_timestamp(instant: i64) -> Timestamp {
    Timestamp::from_microsecond(instant).unwrap_or(if instant < 0 {
        Timestamp::MIN
    } else {
        Timestamp::MAX
    })
}

fn seconds(offset: Offset) -> i64 {
    offset.seconds().into()
}

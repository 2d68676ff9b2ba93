//! Dates and times in a format that the user gives.

use super::calendar::{self, DAY};
use super::moment::{Moment, Zone};
use super::stamp::has_whole_year;
use super::zone::Abbreviation;
use jiff::fmt::strtime::BrokenDownTime;

/// What a strftime format has found in a text.
pub struct Fields {
    /// All but `%Z`.
    pub parts: BrokenDownTime,
    abbreviation: Option<Abbreviation>,
}

impl Fields {
    /// `text` read in `format`.
    pub fn parse(format: &str, text: &str) -> Option<Self> {
        let parts = |format: &str| {
            BrokenDownTime::parse(format, text)
                .ok()
                .filter(|parts| has_whole_year(parts, text))
        };
        if !format.contains("%Z") {
            return Some(Self {
                parts: parts(format)?,
                abbreviation: None,
            });
        }
        // jiff reads no `%Z`, so each word that could be an abbreviation is tried in its place.
        text.split(|c: char| !c.is_ascii_uppercase())
            .find_map(|word| {
                let abbreviation = Some(Abbreviation::new(word.as_bytes())?);
                Some(Self {
                    parts: parts(&format.replace("%Z", word))?,
                    abbreviation,
                })
            })
    }

    /// The date or time, if the fields give a whole date.
    pub fn moment(&self) -> Option<Moment> {
        let parts = &self.parts;
        if let Some(timestamp) = parts.timestamp() {
            let micros = timestamp.as_nanosecond().div_euclid(1000) as i64;
            let (days, clock) = (micros.div_euclid(DAY), Some(micros.rem_euclid(DAY)));
            return Some(Moment {
                days,
                clock,
                nanos: timestamp.as_nanosecond().rem_euclid(1000) as i64,
                zone: Zone::Offset(0),
            });
        }
        let date = parts.to_date().ok()?;
        let days = calendar::days(date.year().into(), date.month() as u32, date.day() as u32)?;
        let since_midnight = parts
            .to_time()
            .ok()?
            .duration_since(jiff::civil::Time::midnight());
        let clock = parts.hour().map(|_| since_midnight.as_micros() as i64);
        let offset = parts
            .offset()
            .map(|offset| Zone::Offset(offset.seconds().into()));
        Some(Moment {
            days,
            clock,
            nanos: (since_midnight.subsec_nanos() % 1000).into(),
            zone: offset
                .or(self.abbreviation.map(Zone::Named))
                .unwrap_or(Zone::Local),
        })
    }
}

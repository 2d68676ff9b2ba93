//! Gives the right year or day to the times of a log that leaves them out.
//!
//! A parser puts all such times into one year or day: the last before the file was written, or that of `year:`. The
//! laps of the file then say how far each has to move. Counting them takes a second reading, which a long file gets
//! only if a sample suggests that it has several. Where that is wrong, the times of the pass go back, and it fails.

use super::recount::Recount;
use crate::{Error, Field, Scan};
use jiff::tz::TimeZone;
use mrql_input::Coverage;
use mrql_input::laps::{FileLaps, LapPolicy, Laps, Period};
use mrql_storage::{Access, InputFile};
use mrql_text::logs::year::YEAR;
use mrql_values::text::calendar::SECOND;
use mrql_values::text::{self, zone};
use mrql_values::warnings::{self, Example, Subject};
use mrql_values::{Arena, Array, Kind, Type, Value};
use std::collections::BTreeMap;

/// A file of up to this size is read twice without a look at a sample, which is as large.
const SAMPLE_BYTES: u64 = 256 << 10;
/// If only the start of a file can be sampled, it is read twice if that covers over 1/100 of the period.
const SAMPLES_IN_A_PERIOD: i64 = 100;

/// The column `time` of a batch, and what the parser had to supply in each row.
pub(super) struct DatedRows<'r, 'a> {
    pub times: Array<'a>,
    pub supplied: &'r [Option<Period>],
    pub arena: &'a Arena,
}

impl<'a> DatedRows<'_, 'a> {
    /// The times that lack `period`.
    pub fn lacking(&self, period: Period) -> impl Iterator<Item = i64> {
        let rows = 0..self.times.len();
        rows.filter(move |row| self.lacks(period, *row))
            .map(|row| self.times.get(row).as_int())
    }

    fn lacks(&self, period: Period, row: usize) -> bool {
        self.supplied.get(row) == Some(&Some(period)) && !self.times.is_null(row)
    }

    /// Makes all other times null.
    pub fn expose(&mut self, period: Period) {
        self.times = Array::from_fn(Kind::Time, self.times.len(), self.arena, |row| {
            if self.lacks(period, row) {
                self.times.get(row)
            } else {
                Value::NULL
            }
        });
    }

    /// Moves the times that lack `period` to their laps.
    pub fn settle(
        &mut self,
        period: Period,
        (pass, file): (&Scan, &InputFile),
        mut line_of: impl FnMut(usize) -> u64,
    ) -> Result<(), Error> {
        let is_given = period == Period::Year && YEAR.of(&pass.options).is_some();
        if let Some(laps) = laps_of(pass, file, period)?.get(&0) {
            let known_lap = if is_given { 0 } else { laps.count };
            self.times = Array::from_fn(Kind::Time, self.times.len(), self.arena, |row| {
                let time = self.times.get(row);
                if !self.lacks(period, row) {
                    return time;
                }
                let distance = laps.lap_of(line_of(row)) - known_lap;
                let zone = &pass.options.spelling.zone;
                shifted(time.as_int(), period, distance, zone).map_or(time, Value::time)
            });
        }
        if let Some(first) = self.lacking(period).next().filter(|_| !is_given) {
            let subject = match period {
                Period::Year => Subject::MissingYear,
                _ => Subject::MissingDate,
            };
            warnings::warn(&subject, || {
                Example::new(&text::to_string(Value::time(first)))
            });
        }
        Ok(())
    }
}

/// The instant at which the clocks of `zone` show the same, `laps` later, unless that is no distance.
fn shifted(time: i64, period: Period, laps: i64, zone: &TimeZone) -> Option<i64> {
    if laps == 0 {
        return None;
    }
    let offset = zone.to_offset(zone::nearest_timestamp(time));
    let reading = time + i64::from(offset.seconds()) * SECOND;
    zone::instant(period.shift(reading, laps), zone)
}

/// The laps of `file`, if it can be read twice and may have several.
fn laps_of(pass: &Scan, file: &InputFile, period: Period) -> Result<FileLaps, Error> {
    let Some(size) = file.size().filter(|_| file.window().is_none()) else {
        return Ok(FileLaps::default());
    };
    let recount = Recount {
        pass,
        file,
        field: &Field::new("time", Type::Time),
        policy: LapPolicy::Expose(period),
    };
    let count = |coverage| {
        let mut laps = None::<Laps>;
        let observe = |time, line| {
            let laps = laps.get_or_insert_with(|| Laps::new(period, time));
            laps.observe(time, line);
        };
        recount.read(coverage, observe).map(|()| laps)
    };
    recount.once(|| {
        if size > SAMPLE_BYTES {
            let is_spread = file.object().is_none()
                && matches!(file.access(&pass.options.decoding)?, Access::Direct(..));
            let is_sparse = |sample: &Laps| {
                let length = period.shift(sample.first, 1) - sample.first;
                sample.last - sample.first > length / SAMPLES_IN_A_PERIOD
            };
            let sample = count(Coverage::Sample {
                bytes: SAMPLE_BYTES,
            })?;
            if !sample.is_some_and(|it| it.count != 0 || (!is_spread && is_sparse(&it))) {
                return Ok(FileLaps::default());
            }
        }
        let laps = count(Coverage::Whole)?.filter(Laps::has_changes);
        Ok(BTreeMap::from_iter(laps.map(|laps| (0, laps))).into())
    })
}

/// The error for a file whose times go back though they have been settled.
pub(super) fn uncounted(file: &InputFile, period: Period) -> Error {
    let (part, lap) = match period {
        Period::Year => ("year", "New Year"),
        _ => ("date", "midnight"),
    };
    let message = format!(
        "its times have no {part}, and go back as if they crossed another {lap}; \
         for those to be counted, save it as a plain file, oldest record first, and read that locally"
    );
    Error::in_file(&file.name, message)
}

//! Gives the right year or day to the times of a log that leaves them out.
//!
//! A parser puts all such times into one year or day: the last before the file was written, or that of `year:`. The
//! laps of the file then say how far each has to move. Counting them takes a second reading, which a long file gets
//! only if a sample suggests that it has several. Where that is wrong, the times of the pass go back, and it fails.

use super::recount::Recount;
use crate::{Error, Field, Scan};
use jiff::tz::TimeZone;
use mrql_input::laps::{FileLaps, LapPolicy, Laps, Period};
use mrql_input::{Coverage, Rows};
use mrql_storage::{Access, InputFile};
use mrql_text::logs::year::YEAR;
use mrql_values::text::calendar::{DAY, SECOND};
use mrql_values::text::{self, zone};
use mrql_values::warnings::{self, Example, Subject};
use mrql_values::{Array, Type, Value};

/// A file of up to this size is read twice without a look at a sample, which is as large.
const SAMPLE_BYTES: u64 = 256 << 10;
/// If only the start of a file can be sampled, it is read twice if that covers over 1/100 of the period.
const SAMPLES_IN_A_PERIOD: i64 = 100;

/// The column `time` of a batch.
pub(super) struct DatedRows<'r, 'a> {
    pub times: Array<'a>,
    pub rows: &'r Rows<'a>,
}

impl<'a> DatedRows<'_, 'a> {
    /// The times that lack `period`.
    pub fn lacking(&self, period: Period) -> impl Iterator<Item = i64> {
        let rows = 0..self.times.len();
        rows.filter(move |row| self.lacks(period, *row))
            .map(|row| self.times.get(row).micros())
    }

    fn lacks(&self, period: Period, row: usize) -> bool {
        let supplied = self.rows.supplied.get(row).copied().flatten();
        supplied.is_some_and(|it| it.period == period) && !self.times.is_null(row)
    }

    /// Makes all other times null.
    pub fn expose(&mut self, period: Period) {
        self.times = Array::from_fn(
            self.times.kind(),
            self.times.len(),
            self.rows.arena,
            |row| {
                if self.lacks(period, row) {
                    self.times.get(row)
                } else {
                    Value::NULL
                }
            },
        );
    }

    /// Moves the times that lack `period` to their laps.
    pub fn settle(
        &mut self,
        period: Period,
        (pass, file): (&Scan, &InputFile),
        mut line_of: impl FnMut(usize) -> u64,
    ) -> Result<(), Error> {
        let is_given = period == Period::Year && YEAR.of(&pass.options).is_some();
        if let Some(laps) = laps_of(pass, file, period)?
            .get(&0)
            .filter(|it| it.has_changes())
        {
            let known_lap = if is_given { 0 } else { laps.count() };
            self.times = Array::from_fn(
                self.times.kind(),
                self.times.len(),
                self.rows.arena,
                |row| {
                    let time = self.times.get(row);
                    if !self.lacks(period, row) {
                        return time;
                    }
                    let distance = laps.lap_of(line_of(row)) - known_lap;
                    if distance == 0 {
                        return time;
                    }
                    let zone = &pass.options.spelling.zone;
                    self.shifted(row, period, distance, zone)
                        .and_then(|micros| time.with_micros(micros))
                        .unwrap_or(time)
                },
            );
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

    /// The instant at which the clock of `row` shows the same, `laps` later.
    fn shifted(&self, row: usize, period: Period, laps: i64, zone: &TimeZone) -> Option<i64> {
        let time = self.times.get(row).micros();
        if self.rows.supplied[row].is_some_and(|it| it.has_offset) {
            return Some(period.shift(time, laps));
        }
        // A time at a change has been read with the offset from before it.
        let before = self
            .rows
            .take_clock_change(row)
            .map_or(time, |_| time - DAY);
        let offset = zone.to_offset(zone::nearest_timestamp(before));
        let reading = time + i64::from(offset.seconds()) * SECOND;
        let shifted = zone::instant(period.shift(reading, laps), zone);
        self.rows.note_clock_change(row);
        shifted
    }
}

/// The laps of `file`, if it can be read twice and may have several.
fn laps_of(pass: &Scan, file: &InputFile, period: Period) -> Result<FileLaps, Error> {
    let Some(size) = file.size().filter(|_| file.window().is_none()) else {
        return Ok(FileLaps::default());
    };
    let recount = Recount {
        pass,
        file,
        field: &Field::new(
            "time",
            pass.slot("time")
                .map_or(Type::Time, |slot| pass.fields[slot].ty.clone()),
        ),
        policy: LapPolicy::Expose(period),
    };
    let count = |coverage| recount.count(coverage, |_| Some((0, period)));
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
            if !sample
                .get(&0)
                .is_some_and(|it| it.count() != 0 || (!is_spread && is_sparse(it)))
            {
                return Ok(FileLaps::default());
            }
        }
        count(Coverage::Whole)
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

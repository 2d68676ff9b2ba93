//! Settles what the times of a batch leave open, by the order of the records.

use super::missing_date::DatedRows;
use super::repeated_hour;
use crate::{Error, Scan};
use mrql_input::Rows;
use mrql_input::laps::{LapPolicy, Laps, Period};
use mrql_storage::InputFile;
use mrql_values::warnings::{self, Subject, Warnings};
use mrql_values::{Array, Type};

pub(super) struct TimeSettler<'s> {
    pub pass: &'s Scan,
    pub file: &'s InputFile,
    /// A sample has no order to go by.
    pub is_whole: bool,
    pub line_of: &'s mut dyn FnMut(usize) -> u64,
}

impl TimeSettler<'_> {
    /// Puts the times among `columns` right, and raises those of the warnings `raised` that still hold.
    /// `laps` follows the times that have been given a year or a date.
    pub fn settle<'a>(
        mut self,
        columns: &mut [Option<Array<'a>>],
        rows: &Rows<'a>,
        mut raised: Warnings,
        laps: &mut Option<Laps>,
    ) -> Result<(), Error> {
        let pass = self.pass;
        if let Some(times) = pass.slot("time").and_then(|slot| columns[slot].as_mut()) {
            let (dated, more) = warnings::collect(|| self.with_dates(*times, rows, laps));
            *times = dated?;
            raised.append(more);
        }
        if raised.is_empty() {
            return Ok(());
        }
        // Some parsers read every time, to see that it is one.
        if pass.fields.iter().all(|field| field.ty != Type::Time) {
            for subject in [
                Subject::RepeatedHour,
                Subject::SkippedHour,
                Subject::NoOffset,
            ] {
                raised.take(subject);
            }
        }
        let settles_hours = self.is_whole
            && pass.lap_policy == LapPolicy::SettleAll
            && repeated_hour::may_repeat_hours(pass);
        if settles_hours && !raised.take(Subject::RepeatedHour).is_empty() {
            for (column, field) in columns.iter_mut().zip(&pass.fields) {
                if let (Some(times), Type::Time) = (column, &field.ty) {
                    let source = (pass, self.file, field);
                    *times = repeated_hour::settle(*times, source, &mut self.line_of, rows.arena)?;
                }
            }
        }
        raised.raise();
        Ok(())
    }

    fn with_dates<'a>(
        &mut self,
        times: Array<'a>,
        rows: &Rows<'a>,
        laps: &mut Option<Laps>,
    ) -> Result<Array<'a>, Error> {
        let mut dated = DatedRows {
            times,
            supplied: rows.supplied,
            arena: rows.arena,
        };
        if let LapPolicy::Expose(period) = self.pass.lap_policy {
            dated.expose(period);
            return Ok(dated.times);
        }
        for period in [Period::Year, Period::Day] {
            if !self.is_whole || !dated.supplied.contains(&Some(period)) {
                continue;
            }
            dated.settle(period, (self.pass, self.file), &mut self.line_of)?;
            for time in dated.lacking(period) {
                let laps = laps.get_or_insert_with(|| Laps::new(period, time));
                if laps.period == period {
                    laps.observe(time, 0);
                }
            }
        }
        Ok(dated.times)
    }
}

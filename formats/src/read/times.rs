//! Settles what the times of a batch leave open, by the order of the records.

use super::missing_date::DatedRows;
use super::repeated_hour;
use crate::{Error, Scan};
use mrql_input::Rows;
use mrql_input::laps::{LapPolicy, Laps, Period};
use mrql_storage::InputFile;
use mrql_values::Array;
use mrql_values::warnings::{self, Subject, Warnings};

pub(super) struct TimeSettler<'s> {
    pub pass: &'s Scan,
    pub file: &'s InputFile,
    /// A sample has no order to go by.
    pub is_whole: bool,
    pub line_of: &'s mut dyn FnMut(usize) -> u64,
}

impl TimeSettler<'_> {
    /// Whether it deals with the times that happen twice or never, which the rows of `pass` must then keep apart.
    pub fn takes_clock_changes(pass: &Scan, is_whole: bool) -> bool {
        is_whole
            && !matches!(pass.lap_policy, LapPolicy::Expose(_))
            && repeated_hour::may_repeat_hours(pass)
    }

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
        // Some parsers read every time, to see that it is one.
        if !raised.is_empty() && pass.fields.iter().all(|field| !field.ty.is_time()) {
            for subject in [
                Subject::RepeatedHour,
                Subject::SkippedHour,
                Subject::NoOffset,
            ] {
                raised.take(subject);
            }
        }
        if rows.clock_changes.is_some() {
            for (column, field) in columns.iter_mut().zip(&pass.fields) {
                if let Some(times) = column
                    && field.ty.is_time()
                    && repeated_hour::is_record_time(pass, field)
                {
                    let source = (pass, self.file, field);
                    *times = repeated_hour::settle(*times, source, &mut self.line_of, rows)?;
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
        let mut dated = DatedRows { times, rows };
        if let LapPolicy::Expose(period) = self.pass.lap_policy {
            dated.expose(period);
            return Ok(dated.times);
        }
        for period in [Period::Year, Period::Day] {
            if !self.is_whole || rows.supplied.is_empty() || dated.lacking(period).next().is_none()
            {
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

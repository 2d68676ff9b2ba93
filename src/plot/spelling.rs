//! The values of a table as people read them. No digit is lost.

use super::{Table, Unit};
use crate::figures;
use jiff::{SignedDuration, Timestamp};
use mrql_compiler::logical::Role;
use mrql_values::text::{
    self,
    zone::{nearest_timestamp, only_reading},
};
use mrql_values::{Arena, Constant};

/// The last words of the names of columns whose numbers are names, and have no thousands.
const IDENTIFIERS: [&str; 8] = ["id", "pid", "port", "year", "zip", "code", "status", "asn"];

impl Table {
    /// The value of `column` in `row`. Null has no text.
    pub fn spell(&self, row: &[Constant], column: usize) -> String {
        let value = &row[column];
        match value {
            Constant::Null => String::new(),
            Constant::Time(micros) => self.spell_time(nearest_timestamp(*micros)),
            Constant::NanoTime(nanos) => {
                self.spell_time(Timestamp::UNIX_EPOCH + SignedDuration::from_nanos(*nanos))
            }
            Constant::Duration(micros) => figures::duration(i128::from(*micros) * 1000),
            Constant::NanoDuration(nanos) => figures::duration(i128::from(*nanos)),
            _ => {
                let text = text::to_string(value.value(&Arena::new()));
                match value.to_float() {
                    Some(number) if self.has_thousands(column, number) => {
                        figures::with_separators(&text)
                    }
                    _ => text,
                }
            }
        }
    }

    fn has_thousands(&self, column: usize, number: f64) -> bool {
        let is_amount = match self.role(column) {
            Role::Measure { .. } => true,
            Role::Key { .. } => self.unit(column) == Unit::Bytes,
            // Four digits are read at a glance, and may be a year.
            Role::Other => number.abs() >= 10_000.0,
        };
        is_amount
            && !IDENTIFIERS.contains(&self.last_word(column).as_str())
            && !self.columns[column].0.ends_with("Id")
    }

    /// A time that the clocks show twice has its offset.
    fn spell_time(&self, time: Timestamp) -> String {
        let format = match only_reading(time.as_microsecond(), &self.zone) {
            Some(_) => "%Y-%m-%d %H:%M:%S%.f",
            None => "%Y-%m-%d %H:%M:%S%.f %:z",
        };
        let local = time.to_zoned_datetime(self.zone.clone());
        local.strftime(format).to_string()
    }

    /// The name that `columns` give to the bar, the line or the event of `row`.
    pub fn label(&self, row: &[Constant], columns: &[usize]) -> String {
        let part = |column: &usize| match self.spell(row, *column) {
            _ if row[*column] == Constant::Null => "(none)".to_owned(),
            text if text.is_empty() => "(empty)".to_owned(),
            text => text,
        };
        Vec::from_iter(columns.iter().map(part)).join(" · ")
    }
}

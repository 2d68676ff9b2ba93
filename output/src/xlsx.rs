//! A workbook of one sheet. Text is written as text, so it is never taken for a number or a formula.

use super::OutputOptions;
use jiff::tz::TimeZone;
use mrql_values::text::calendar::{self, DAY};
use mrql_values::text::zone;
use mrql_values::{Arena, Decimal, Type, Value, View, columnar, text};
use rust_xlsxwriter::{DocProperties, ExcelDateTime, Format, Workbook, Worksheet, XlsxError};
use std::io;

/// Excel's limits. The header takes one row.
const MOST_ROWS: u32 = (1 << 20) - 1;
const MOST_COLUMNS: usize = 1 << 14;
/// Excel keeps 15 digits of a number, so a longer int is written as text.
const LEAST_INEXACT: u64 = 10_u64.pow(15);
/// Excel's number for 1970-01-01.
const EPOCH: i64 = 25_569;

/// The rows wait in a temporary file until [`finish`](Self::finish).
pub(super) struct SheetWriter {
    workbook: Workbook,
    names: Vec<String>,
    formats: Formats,
    rows: u32,
}

struct Formats {
    date: Format,
    time: Format,
    zone: TimeZone,
}

impl SheetWriter {
    pub fn new(columns: &[(String, Type)], options: &OutputOptions) -> io::Result<Self> {
        if columns.len() > MOST_COLUMNS {
            return Err(io::Error::other(format!(
                "a sheet holds at most {MOST_COLUMNS} columns; write CSV instead"
            )));
        }
        let mut workbook = Workbook::new();
        workbook
            .set_tempdir(&options.temp_dir)
            .map_err(io::Error::other)?;
        start(&mut workbook, columns).map_err(io::Error::other)?;
        let [date, time] =
            ["yyyy-mm-dd", "yyyy-mm-dd hh:mm:ss"].map(|code| Format::new().set_num_format(code));
        let names = columns.iter().map(|(name, _)| name.clone()).collect();
        Ok(Self {
            workbook,
            names,
            formats: Formats {
                date,
                time,
                zone: options.zone.clone(),
            },
            rows: 0,
        })
    }

    /// Takes encoded batches.
    pub fn write(&mut self, batches: &[u8]) -> io::Result<()> {
        let sheet = self
            .workbook
            .worksheet_from_index(0)
            .map_err(io::Error::other)?;
        let mut arena = Arena::new();
        for encoded in columnar::batches(batches) {
            let batch = encoded.decode(&arena);
            for row in 0..batch.rows() {
                if self.rows == MOST_ROWS {
                    let advice = "add a `limit`, or write CSV or Parquet";
                    return Err(io::Error::other(format!(
                        "a sheet holds at most {MOST_ROWS} rows; {advice}"
                    )));
                }
                self.rows += 1;
                for ((column, name), value) in (0..).zip(&self.names).zip(batch.row(row)) {
                    write_cell(sheet, (self.rows, column), value, &self.formats).map_err(
                        |error| {
                            io::Error::other(format!(
                                "in row {} of column `{name}`: {error}",
                                self.rows
                            ))
                        },
                    )?;
                }
            }
            arena.reset();
        }
        Ok(())
    }

    /// The whole file.
    pub fn finish(mut self) -> io::Result<Vec<u8>> {
        self.workbook.save_to_buffer().map_err(io::Error::other)
    }
}

fn start(workbook: &mut Workbook, columns: &[(String, Type)]) -> Result<(), XlsxError> {
    // A fixed time, so that the same rows give the same file.
    workbook.set_properties(
        &DocProperties::new().set_creation_datetime(&ExcelDateTime::from_ymd(1980, 1, 1)?),
    );
    let sheet = workbook.add_worksheet_with_constant_memory()?;
    let bold = Format::new().set_bold();
    sheet.set_freeze_panes(1, 0)?;
    for (column, (name, ty)) in (0..).zip(columns) {
        // A date in a column that is too narrow shows as `####`.
        let width = if ty.is_time() || *ty == Type::Text {
            20
        } else {
            12
        };
        sheet.set_column_width(column, (name.chars().count() as u32 + 2).clamp(width, 60))?;
        sheet.write_string_with_format(0, column, name, &bold)?;
    }
    Ok(())
}

fn write_cell(
    sheet: &mut Worksheet,
    (row, column): (u32, u16),
    value: Value<'_>,
    formats: &Formats,
) -> Result<(), XlsxError> {
    // Excel has no earlier dates, but for two months that it counts wrongly.
    let has_date = |days: i64| {
        (calendar::days(1900, 3, 1)..=calendar::days(9999, 12, 31)).contains(&Some(days))
    };
    match value.view() {
        View::Null => return Ok(()),
        View::Bool(truth) => sheet.write_boolean(row, column, truth),
        View::Int(number) if number.unsigned_abs() < LEAST_INEXACT => {
            sheet.write_number(row, column, number as f64)
        }
        View::Float(number) if number.is_finite() => sheet.write_number(row, column, number),
        View::Decimal(number) if number.shortest().units.unsigned_abs() < LEAST_INEXACT.into() => {
            sheet.write_number(row, column, number.to_float())
        }
        View::Duration(_) | View::NanoDuration(_) => {
            let micros = value.as_decimal();
            sheet.write_number(
                row,
                column,
                Decimal::new(micros.units, micros.places + 6).to_float(),
            )
        }
        View::Date(days) if has_date(days) => {
            sheet.write_number_with_format(row, column, (days + EPOCH) as f64, &formats.date)
        }
        // A time in an hour that happens twice needs its offset, so it is written as text.
        View::Time(_) | View::NanoTime(_)
            if let Some(local) = zone::only_reading(value.micros(), &formats.zone)
                && has_date(local.div_euclid(DAY)) =>
        {
            let days = (local + EPOCH * DAY) as f64 / DAY as f64;
            sheet.write_number_with_format(row, column, days, &formats.time)
        }
        _ => sheet.write_string(row, column, text::to_string(value)),
    }
    .map(drop)
}

//! A cell as a field of CSV.

use calamine::{DataRef, ExcelDateTime};
use std::io::{self, Write};

pub(super) fn is_empty(value: &DataRef<'_>) -> bool {
    matches!(value, DataRef::Empty | DataRef::SharedString(""))
        || matches!(value, DataRef::String(text) if text.is_empty())
}

pub(super) fn write_cell(value: &DataRef<'_>, out: &mut dyn Write) -> io::Result<()> {
    let mut quoted = |text: &str| match text.contains('"') {
        true => write!(out, "\"{}\"", text.replace('"', "\"\"")),
        false => write!(out, "\"{text}\""),
    };
    match value {
        DataRef::Empty => Ok(()),
        DataRef::SharedString(text) => quoted(text),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => {
            quoted(text)
        }
        DataRef::Int(number) => write!(out, "{number}"),
        // So many digits would be read as text.
        DataRef::Float(number) if number.abs() >= i64::MAX as f64 => write!(out, "{number:e}"),
        DataRef::Float(number) => write!(out, "{number}"),
        DataRef::Bool(truth) => write!(out, "{truth}"),
        DataRef::Error(error) => write!(out, "{error}"),
        DataRef::DateTime(time) => write_time(time, out),
    }
}

/// Excel counts days, and keeps times to the millisecond.
fn write_time(time: &ExcelDateTime, out: &mut dyn Write) -> io::Result<()> {
    /// The day after 9999-12-31.
    const END: f64 = 2_958_466.0;
    let days = time.as_f64();
    if time.is_duration() {
        return write!(out, "{}", (days * 86_400_000.0).round() / 1000.0);
    }
    if !(0.0..END).contains(&days) {
        return write!(out, "{days}");
    }
    let (year, month, day, hour, minute, second, milli) = time.to_ymd_hms_milli();
    let date = format!("{year:04}-{month:02}-{day:02}");
    let fraction = if milli == 0 {
        String::new()
    } else {
        format!(".{milli:03}")
    };
    let clock = format!("{hour:02}:{minute:02}:{second:02}{fraction}");
    match clock.as_str() {
        _ if days < 1.0 => write!(out, "{clock}"),
        "00:00:00" => write!(out, "{date}"),
        _ => write!(out, "{date}T{clock}"),
    }
}

//! `--chart`: a column of bars after the result's own.

use super::{console, listing};
use crate::sink::{self, Spool};
use mrql_compiler::{Error, Target, Tuning};
use mrql_engine::Sink;
use mrql_formats::{OutputFormat, OutputOptions};
use mrql_values::{Constant, Type};

const EIGHTHS: [&str; 8] = ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"];
const WIDEST: usize = 40;

/// A sink that holds the rows back until it knows the longest bar.
pub fn sink(
    place: mrql_formats::Target,
    result: &Target,
    options: &OutputOptions,
    tuning: &Tuning,
) -> Result<Box<dyn Sink>, Error> {
    let format = options.format.or(matches!(place, mrql_formats::Target::Stdout).then_some(OutputFormat::Table));
    before(result, tuning, |columns| sink::formatted(place, columns, &OutputOptions { format, ..options.clone() }))
}

/// The same in front of the sink that `open` makes for the columns with the bars.
pub fn before(
    result: &Target,
    tuning: &Tuning,
    open: impl FnOnce(&[(String, Type)]) -> Result<Box<dyn Sink>, Error>,
) -> Result<Box<dyn Sink>, Error> {
    let is_numeric = |(_, ty): &(String, Type)| matches!(ty, Type::Int | Type::Float | Type::Duration);
    let Some(column) = result.columns.iter().rposition(is_numeric) else {
        return Err(Error::Usage("--chart needs a column of numbers or durations, and the result has none".to_owned()));
    };
    let columns = [&result.columns[..], &[("chart".to_owned(), Type::Text)]].concat();
    let output = open(&columns)?;
    Ok(Spool::sink(tuning, move |rows| {
        let mut scale = Scale { least: 0.0, most: 0.0, width: (console::drawing_width() / 3).min(WIDEST) };
        for row in rows.clone() {
            let number = number(&row?[column]);
            (scale.least, scale.most) = (scale.least.min(number), scale.most.max(number));
        }
        let with_bar = |mut row: Vec<Constant>| {
            row.push(Constant::Text(scale.bar(number(&row[column]))));
            row
        };
        listing::write(output, rows.map(|row| row.map(with_bar)))
    }))
}

fn number(value: &Constant) -> f64 {
    match *value {
        Constant::Int(number) | Constant::Duration(number) => number as f64,
        Constant::Float(number) => number,
        _ => 0.0,
    }
}

/// A range that includes zero, drawn in `width` characters.
struct Scale {
    least: f64,
    most: f64,
    width: usize,
}

impl Scale {
    /// Bars go right from zero, or left in whole characters: fonts have no eighths that grow that way.
    fn bar(&self, number: f64) -> String {
        // Halves, so that the range of the most extreme floats is still finite.
        let cells = |number: f64| number.abs() / 2.0 / (self.most / 2.0 - self.least / 2.0) * self.width as f64;
        let zero = cells(self.least).ceil() as usize;
        if number < 0.0 {
            return format!("{:>zero$}", "░".repeat(cells(number).ceil() as usize));
        }
        let eighths = ((cells(number) * 8.0).round() as usize).max(usize::from(number > 0.0));
        format!("{:zero$}{}{}", "", "█".repeat(eighths / 8), EIGHTHS[eighths % 8])
    }
}

#[cfg(test)]
mod tests {
    use super::Scale;

    #[test]
    fn bars_start_at_zero_and_go_either_way() {
        let scale = Scale { least: -2.0, most: 4.0, width: 6 };
        assert_eq!(
            [-2.0, -1.0, 0.0, 0.001, 1.5, 4.0].map(|it| scale.bar(it)),
            ["░░", " ░", "  ", "  ▏", "  █▌", "  ████"]
        );
        assert_eq!(Scale { least: 0.0, most: 0.0, width: 6 }.bar(0.0), "");
    }
}

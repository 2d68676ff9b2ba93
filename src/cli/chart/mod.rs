//! `--chart`: a column of bars after the result's own, and below a table of a series over time, its line.

mod line;

use super::console;
use crate::plot::{self, MOST_POINTS, Table};
use crate::session::Session;
use crate::sink::{self, Spool};
use mrql_compiler::Target;
use mrql_engine::Error;
use mrql_engine::Sink;
use mrql_output::Target as Place;
use mrql_output::{OutputFormat, OutputOptions};
use mrql_values::{Constant, Type};
use std::io::{self, Write};

const EIGHTHS: [&str; 8] = ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"];
const WIDEST: usize = 40;

/// Shows the line of a series, once its table has been written.
pub type ShowLine = Box<dyn FnOnce(&str) -> io::Result<()> + Send>;

/// A sink that holds the rows back until it knows the longest bar.
pub fn sink(
    place: Place,
    result: &Target,
    options: &OutputOptions,
    session: &Session,
) -> Result<Box<dyn Sink>, Error> {
    let format = options
        .format
        .or((place == Place::Stdout).then_some(OutputFormat::Table));
    let show_line =
        (place == Place::Stdout && format == Some(OutputFormat::Table)).then(below_the_table);
    let options = OutputOptions {
        format,
        ..options.clone()
    };
    before(
        result,
        session,
        |columns| sink::formatted(place, columns, &options),
        show_line,
    )
}

pub fn below_the_table() -> ShowLine {
    Box::new(|line| write!(io::stdout(), "\n{line}"))
}

/// The same in front of the sink that `open` makes for the columns with the bars.
pub fn before(
    result: &Target,
    session: &Session,
    open: impl FnOnce(&[(String, Type)]) -> Result<Box<dyn Sink>, Error>,
    show_line: Option<ShowLine>,
) -> Result<Box<dyn Sink>, Error> {
    let mut table = Table::new(result, session.zone()?);
    let Some(&column) = table.measures().last() else {
        return Err(Error::Usage(
            "--chart needs a column of numbers or durations that is not a key, and the result has none".to_owned(),
        ));
    };
    let mut output = open(&[&result.columns[..], &[("chart".to_owned(), Type::Text)]].concat())?;
    let show_line = show_line.filter(|_| table.may_be_series());
    Ok(Spool::relay(&session.request.tuning, move |rows| {
        let count = write_with_bars(rows.clone(), column, &mut *output)?;
        if let Some(show_line) = show_line
            && count <= MOST_POINTS
        {
            table.rows = rows.collect::<Result<_, _>>()?;
            let shown = line::draw(&table, console::drawing_width())
                .map_or(Ok(()), |line| show_line(&line));
            shown.map_err(|cause| mrql_formats::Error::Write {
                file: "standard output".to_owned(),
                cause,
            })?;
        }
        Ok(Some(output))
    }))
}

/// Writes each row with a bar for its value in `column`, and says how many there are.
fn write_with_bars(rows: Spool, column: usize, output: &mut dyn Sink) -> Result<usize, Error> {
    let number = |row: &[Constant]| plot::measure(&row[column]).unwrap_or(0.0);
    let (mut scale, mut count) = (
        Scale {
            least: 0.0,
            most: 0.0,
            width: (console::drawing_width() / 3).min(WIDEST),
        },
        0,
    );
    for row in rows.clone() {
        let number = number(&row?);
        (scale.least, scale.most, count) =
            (scale.least.min(number), scale.most.max(number), count + 1);
    }
    let with_bar = |mut row: Vec<Constant>| {
        row.push(Constant::Text(scale.bar(number(&row))));
        row
    };
    sink::prepare_rows(output, rows.map(|row| row.map(with_bar))).map(|()| count)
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
        let cells = |number: f64| {
            number.abs() / 2.0 / (self.most / 2.0 - self.least / 2.0) * self.width as f64
        };
        let zero = cells(self.least).ceil() as usize;
        if number < 0.0 {
            return format!("{:>zero$}", "░".repeat(cells(number).ceil() as usize));
        }
        let eighths = ((cells(number) * 8.0).round() as usize).max(usize::from(number > 0.0));
        format!(
            "{:zero$}{}{}",
            "",
            "█".repeat(eighths / 8),
            EIGHTHS[eighths % 8]
        )
    }
}

#[cfg(test)]
mod tests {
    use super::Scale;

    #[test]
    fn bars_start_at_zero_and_go_either_way() {
        let scale = Scale {
            least: -2.0,
            most: 4.0,
            width: 6,
        };
        assert_eq!(
            [-2.0, -1.0, 0.0, 0.001, 1.5, 4.0].map(|it| scale.bar(it)),
            ["░░", " ░", "  ", "  ▏", "  █▌", "  ████"]
        );
        assert_eq!(
            Scale {
                least: 0.0,
                most: 0.0,
                width: 6
            }
            .bar(0.0),
            ""
        );
    }
}

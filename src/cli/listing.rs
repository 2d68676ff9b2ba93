//! Prints a table that the command has made itself, in the way that results are printed.

use super::{Failure, console};
use crate::sink;
use mrql_output::{OutputFormat, OutputOptions, Target};
use mrql_values::{Constant, Type};

/// Prints a table of text.
pub fn print<const N: usize>(
    headings: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> Result<(), Failure> {
    let columns = headings.map(|heading| (heading.to_owned(), Type::Text));
    let (format, terminal_width) = (Some(OutputFormat::Table), console::terminal_width());
    let options = OutputOptions {
        format,
        terminal_width,
        ..OutputOptions::default()
    };
    let rows = rows.into_iter().map(|row| row.map(Constant::Text).into());
    Ok(sink::write_rows(
        sink::formatted(Target::Stdout, &columns, &options)?,
        rows,
    )?)
}

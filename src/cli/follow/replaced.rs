//! Results that each refresh makes whole: a file is replaced, a terminal redrawn, and a pipe gets it again.

use super::screen::Screen;
use crate::cli::invocation::Invocation;
use crate::cli::{Failure, chart};
use crate::sink::formatted::Formatted;
use mrql_compiler::Target;
use mrql_engine::Error;
use mrql_engine::Sink;
use mrql_output::Target as Place;
use mrql_output::{Output, OutputFormat, OutputOptions};
use mrql_values::Type;
use std::io::{self, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

const NAME: &str = "standard output";

#[derive(Default)]
pub struct ReplacedResults {
    screen: Arc<Screen>,
    has_printed: Arc<AtomicBool>,
}

impl ReplacedResults {
    pub fn screen(&self) -> Arc<Screen> {
        self.screen.clone()
    }

    pub fn sink(&self, result: &Target, invocation: &Invocation) -> Result<Box<dyn Sink>, Error> {
        let (mut options, has_chart) = (
            invocation.output_options(result),
            invocation.has_chart(result),
        );
        let is_terminal = options.terminal_width.is_some();
        if invocation.session.place(result) != Place::Stdout
            || (is_terminal && self.screen.has_been_left())
        {
            return invocation.sink(result);
        }
        options.format = options.format.or(has_chart.then_some(OutputFormat::Table));
        let open = |columns: &[(String, Type)]| -> Result<Box<dyn Sink>, Error> {
            let writer = if is_terminal {
                self.screen.writer()
            } else {
                self.printer(&options)?
            };
            Ok(Box::new(Formatted {
                output: Output::to_writer(writer, NAME, columns, &options)?,
                is_stream: !is_terminal,
            }))
        };
        let show_line = (options.format == Some(OutputFormat::Table)).then(|| {
            if is_terminal {
                self.in_place_of_the_table()
            } else {
                chart::below_the_table()
            }
        });
        if has_chart {
            chart::before(result, &invocation.session, open, show_line)
        } else {
            open(&result.columns)
        }
    }

    /// A window has no room for both.
    fn in_place_of_the_table(&self) -> chart::ShowLine {
        let screen = self.screen();
        Box::new(move |line| screen.writer().write_all(line.as_bytes()))
    }

    fn printer(&self, options: &OutputOptions) -> Result<Box<dyn Write + Send>, Error> {
        match options.format {
            Some(format @ (OutputFormat::Parquet | OutputFormat::Arrow | OutputFormat::Xlsx)) => {
                Err(mrql_formats::Error::Usage(format!(
                    "--follow cannot print {format} again and again; name a file with `-o`"
                ))
                .into())
            }
            Some(OutputFormat::Json) => Ok(Box::new(OneLine)),
            _ => Ok(Box::new(AfterBlankLine(Some(self.has_printed.clone())))),
        }
    }

    pub fn draw(&self) -> Result<(), Failure> {
        Ok(self
            .screen
            .draw()
            .map_err(|cause| mrql_formats::Error::Write {
                file: NAME.to_owned(),
                cause,
            })?)
    }

    pub fn needs_redraw(&self) -> bool {
        self.screen.needs_redraw()
    }

    /// Puts the terminal back as it was, and says whether a result had been drawn on it.
    pub fn leave_screen(&self) -> bool {
        self.screen.leave()
    }
}

fn print(bytes: &[u8]) -> io::Result<()> {
    let mut out = io::stdout().lock();
    out.write_all(bytes).and_then(|()| out.flush())
}

/// Prints a table, with a blank line before it if another has been printed.
struct AfterBlankLine(Option<Arc<AtomicBool>>);

impl Write for AfterBlankLine {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self
            .0
            .take()
            .is_some_and(|has_printed| has_printed.swap(true, Ordering::Relaxed))
        {
            print(b"\n")?;
        }
        print(bytes).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Prints a JSON array on one line. A line feed inside a value is an escape, and only the last follows the `]`.
struct OneLine;

impl Write for OneLine {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let mut line: Vec<u8> = bytes
            .iter()
            .copied()
            .filter(|byte| !b"\r\n".contains(byte))
            .collect();
        line.extend(bytes.ends_with(b"]\n").then_some(b'\n'));
        print(&line).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

//! Writes a result: to a stream, to a file that appears whole, or to a partitioned folder.
//!
//! ```text
//! batches ──Encoder, on any thread──▶ pieces ──in order──▶ assembly ──▶ compressor ──▶ destination
//! ```

mod compressor;
mod delimited;
mod destination;
mod draft;
mod encoder;
mod format;
mod gzip;
mod markdown;
mod name;
mod partitioned;
mod permissions;
mod plain;
mod table;
mod xlsx;

pub use encoder::Encoder;
pub use format::OutputFormat;
pub use partitioned::{
    FolderWrite, OutputFolder, PartFormat, PartitionEncoder, PartitionFiles, PartitionedOutput,
};

use compressor::Compressor;
use destination::Destination;
use jiff::tz::TimeZone;
use mrql_columnar::{GroupWriter, IpcForm, IpcWriter};
use mrql_input::{FormulaGuard, GuardFlag};
use mrql_schema::{Error, without_secrets};
use mrql_storage::is_compression_suffix;
use mrql_values::Type;
use name::Extensions;
use plain::Reader;
use serde::{Deserialize, Serialize};
use std::io;
use std::path::{Path, PathBuf};
use table::{Length, Table};
use xlsx::SheetWriter;

/// Where a result goes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Target {
    /// Standard output.
    Stdout,
    /// A file, a pipe or a device.
    Path(PathBuf),
}

impl Target {
    /// Whether it is standard output, a pipe or a device, and no file.
    pub fn is_stream(&self) -> bool {
        match self {
            Self::Stdout => true,
            Self::Path(path) => path
                .metadata()
                .is_ok_and(|file| !file.is_file() && !file.is_dir()),
        }
    }
}

/// How a result is written.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct OutputOptions {
    /// Without one: what the extension says, else a table on a terminal, else CSV.
    pub format: Option<OutputFormat>,
    /// The terminal's columns, if standard output is one.
    pub terminal_width: Option<usize>,
    /// Where CSV and TSV put `'` before text that a spreadsheet would run as a formula.
    pub formula_guard: FormulaGuard,
    /// Raised when they do. A task on a cluster has its own.
    #[serde(skip)]
    pub guarded: GuardFlag,
    /// The zone whose clocks a workbook shows, since a cell has no offset.
    #[serde(with = "jiff::fmt::serde::tz::required")]
    pub zone: TimeZone,
    /// The most threads that encode and compress. With one, the caller's thread does.
    pub threads: usize,
    /// Where the rows of a workbook wait. A task on a cluster has its own.
    #[serde(skip, default = "std::env::temp_dir")]
    pub temp_dir: PathBuf,
}

impl Default for OutputOptions {
    fn default() -> Self {
        Self {
            format: None,
            terminal_width: None,
            formula_guard: FormulaGuard::default(),
            guarded: GuardFlag::default(),
            zone: TimeZone::UTC,
            threads: 1,
            temp_dir: std::env::temp_dir(),
        }
    }
}

/// A result that is being written. A file appears only at [`finish`](Self::finish), and then whole.
pub struct Output {
    name: String,
    encoder: Encoder,
    assembly: Assembly,
    compressor: Compressor,
    destination: Destination,
}

/// What has to be done to the pieces as a whole.
enum Assembly {
    /// The header, until it has been written.
    Lines(Vec<u8>),
    Array {
        is_open: bool,
    },
    Table(Table),
    Parquet(Box<GroupWriter>),
    Arrow(Box<IpcWriter>),
    Xlsx(Box<SheetWriter>),
}

impl Output {
    /// Gets ready to write rows of these columns. Nothing can be seen of it yet.
    pub fn create(
        target: Target,
        columns: &[(String, Type)],
        options: &OutputOptions,
    ) -> Result<Self, Error> {
        let (name, path) = match &target {
            Target::Stdout => ("standard output".to_owned(), Path::new("")),
            Target::Path(path) => (without_secrets(&path.to_string_lossy()), path.as_path()),
        };
        let failed = |cause| Error::Write {
            file: name.clone(),
            cause,
        };
        let destination = if target == Target::Stdout {
            Destination::stdout()
        } else {
            Destination::at(path, options.threads).map_err(failed)?
        };
        Self::at(destination, name.clone(), path, columns, options)
    }

    /// The same for `writer`, which messages call `name`. The extension of that picks the format.
    pub fn to_writer(
        writer: Box<dyn io::Write + Send>,
        name: &str,
        columns: &[(String, Type)],
        options: &OutputOptions,
    ) -> Result<Self, Error> {
        Self::at(
            Destination::Writer(writer),
            name.to_owned(),
            Path::new(name),
            columns,
            options,
        )
    }

    fn at(
        destination: Destination,
        name: String,
        path: &Path,
        columns: &[(String, Type)],
        options: &OutputOptions,
    ) -> Result<Self, Error> {
        let failed = |cause| Error::Write {
            file: name.clone(),
            cause,
        };
        let may_be_terminal = matches!(
            destination,
            Destination::Stream { path: None, .. } | Destination::Writer(_)
        );
        let terminal_width = options.terminal_width.filter(|_| may_be_terminal);

        let extensions = Extensions::of(path)?;
        let compressor =
            Compressor::of_extension(&extensions.compression, options.threads).map_err(failed)?;
        let default = if terminal_width.is_some() {
            OutputFormat::Table
        } else {
            OutputFormat::Csv
        };
        let format = options
            .format
            .or(OutputFormat::of_extension(&extensions.format))
            .unwrap_or(default);

        let is_stream = matches!(destination, Destination::Stream { .. });
        let is_guarded = options
            .formula_guard
            .covers((!is_stream).then_some(&path.to_string_lossy()));
        let reader = terminal_width.map_or(Reader::Program, |_| Reader::Terminal);
        let encoder = Encoder::new(
            format,
            columns,
            is_guarded.then(|| options.guarded.clone()),
            reader,
        );
        let assembly = match format {
            OutputFormat::Json => Assembly::Array { is_open: false },
            OutputFormat::Table => {
                let is_preview = options.format.is_none() && terminal_width.is_some();
                Assembly::Table(Table::new(
                    columns,
                    terminal_width,
                    if is_preview {
                        Length::Preview
                    } else {
                        Length::Whole
                    },
                ))
            }
            OutputFormat::Parquet | OutputFormat::Arrow | OutputFormat::Xlsx
                if terminal_width.is_some() =>
            {
                return Err(Error::Usage(format!(
                    "{format} is not for a terminal; name a file with `-o`"
                )));
            }
            OutputFormat::Parquet | OutputFormat::Xlsx
                if !matches!(compressor, Compressor::None) =>
            {
                return Err(Error::Usage(format!(
                    "{format} is compressed inside, so {name} should end in .{format}"
                )));
            }
            OutputFormat::Parquet => Assembly::Parquet(Box::new(
                GroupWriter::new(columns, options.threads).map_err(failed)?,
            )),
            OutputFormat::Arrow => {
                let form = if is_stream || extensions.format == "arrows" {
                    IpcForm::Stream
                } else {
                    IpcForm::File
                };
                Assembly::Arrow(Box::new(IpcWriter::new(columns, form).map_err(failed)?))
            }
            OutputFormat::Xlsx => Assembly::Xlsx(Box::new(
                SheetWriter::new(columns, options).map_err(failed)?,
            )),
            _ => Assembly::Lines(encoder.header()),
        };
        Ok(Self {
            name,
            encoder,
            assembly,
            compressor,
            destination,
        })
    }

    /// What makes the pieces that [`write`](Self::write) takes.
    pub fn encoder(&self) -> Encoder {
        self.encoder.clone()
    }

    /// Whether dropping this leaves no trace, so that the job may start again.
    pub fn can_restart(&self) -> bool {
        self.destination.is_unseen()
    }

    /// Writes the next rows of the result: a whole number of them, as the encoder gave them.
    pub fn write(&mut self, piece: &[u8]) -> Result<(), Error> {
        let mut put = |bytes: &[u8]| self.compressor.write(bytes, &mut self.destination);
        let outcome = match &mut self.assembly {
            _ if piece.is_empty() => Ok(()),
            Assembly::Lines(header) => put(&std::mem::take(header)).and_then(|()| put(piece)),
            Assembly::Array { is_open: true } => put(piece),
            Assembly::Array { is_open } => {
                *is_open = true;
                put(b"[").and_then(|()| put(&piece[1..]))
            }
            Assembly::Table(table) => put(table.write(piece).as_bytes()),
            Assembly::Xlsx(writer) => writer.write(piece),
            Assembly::Parquet(writer) => writer.write(piece).and_then(|ready| put(&ready)),
            Assembly::Arrow(writer) => writer.write(piece).and_then(|ready| put(&ready)),
        };
        outcome.map_err(|cause| Error::Write {
            file: self.name.clone(),
            cause,
        })
    }

    /// Writes the rows that are held back: by Arrow for a record batch, or by a table to measure its columns. From
    /// then on a table shows all rows.
    pub fn flush(&mut self) -> Result<(), Error> {
        let held = match &mut self.assembly {
            Assembly::Table(table) => Ok(table.flush().into_bytes()),
            Assembly::Arrow(writer) => writer.flush(),
            _ => return Ok(()),
        };
        self.write_held(held)
    }

    /// Whether it gathers many megabytes of rows before it writes them.
    pub fn gathers_rows(&self) -> bool {
        matches!(self.assembly, Assembly::Parquet(_) | Assembly::Arrow(_))
    }

    /// Writes the rows that it has gathered, since there will be no more.
    pub fn end_rows(&mut self) -> Result<(), Error> {
        let rest = match &mut self.assembly {
            Assembly::Parquet(writer) => writer.end_rows(),
            Assembly::Arrow(writer) => writer.flush(),
            _ => return Ok(()),
        };
        self.write_held(rest)
    }

    fn write_held(&mut self, held: io::Result<Vec<u8>>) -> Result<(), Error> {
        let written = held.and_then(|bytes| self.compressor.write(&bytes, &mut self.destination));
        written.map_err(|cause| Error::Write {
            file: self.name.clone(),
            cause,
        })
    }

    /// Ends the result, so that only putting a file in its place is left.
    pub fn prepare(&mut self) -> Result<(), Error> {
        let assembly = std::mem::replace(&mut self.assembly, Assembly::Lines(Vec::new()));
        let mut compressor = std::mem::replace(&mut self.compressor, Compressor::None);
        let destination = &mut self.destination;
        let end = || -> io::Result<()> {
            let rest = match assembly {
                Assembly::Lines(header) => header,
                Assembly::Array { is_open } => if is_open { "\n]\n" } else { "[]\n" }.into(),
                Assembly::Table(table) => table.finish().into_bytes(),
                Assembly::Parquet(writer) => writer.finish()?,
                Assembly::Arrow(writer) => writer.finish()?,
                Assembly::Xlsx(writer) => writer.finish()?,
            };
            compressor.write(&rest, destination)?;
            compressor.finish(destination)?;
            destination.prepare()
        };
        end().map_err(|cause| Error::Write {
            file: self.name.clone(),
            cause,
        })
    }

    /// Ends the result, and puts a file in its place.
    pub fn finish(mut self) -> Result<(), Error> {
        self.prepare()?;
        self.destination.commit().map_err(|cause| Error::Write {
            file: self.name,
            cause,
        })
    }
}

impl OutputFormat {
    /// The format that the extension of `path` names, behind that of any compression.
    pub fn of_path(path: &Path) -> Option<Self> {
        let last = extension(path);
        Self::of_extension(&if is_compression_suffix(&last) {
            extension(&path.with_extension(""))
        } else {
            last
        })
    }
}

fn extension(path: &Path) -> String {
    path.extension()
        .map(|extension| extension.to_string_lossy().to_lowercase())
        .unwrap_or_default()
}

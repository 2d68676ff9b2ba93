//! The files of a result that is written as a folder: their format, and their rows until they are written.

use super::encoder::{self, PartitionEncoder};
use super::{PartitionBy, rows::PartitionRows};
use crate::destination::Destination;
use crate::{Output, OutputFormat, OutputOptions, Target, extension};
use mrql_schema::{Error, without_secrets};
use mrql_storage::is_compression_suffix;
use mrql_values::Type;
use serde::{Deserialize, Serialize};
use std::fs::File;
use std::io;
use std::path::Path;

/// How each file of a folder is written.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PartFormat {
    /// What messages call the folder.
    pub(super) folder: String,
    /// With its dot, and that of a compression.
    pub(super) extension: String,
    pub(super) format: OutputFormat,
    pub(super) by: Option<PartitionBy>,
    /// The columns that name folders, and those that are in the files.
    pub(super) keys: Vec<(String, Type)>,
    pub(super) columns: Vec<(String, Type)>,
    options: OutputOptions,
}

impl PartFormat {
    /// The format is what the extension of `folder` says, else that of `options`, else Parquet for partitions and CSV
    /// for a plain folder. It fails if no such file can be written.
    pub fn new(
        folder: &Path,
        columns: &[(String, Type)],
        by: Option<PartitionBy>,
        options: &OutputOptions,
    ) -> Result<Self, Error> {
        let named = OutputFormat::of_path(folder);
        if named.is_none() {
            Target::Path(folder.to_owned()).check_name(options.format)?;
        }
        let format = match by {
            Some(_) => named.or(options.format).unwrap_or(OutputFormat::Parquet),
            None => options.format.or(named).unwrap_or(OutputFormat::Csv),
        };
        let own = match format {
            OutputFormat::Markdown => "md".to_owned(),
            OutputFormat::Table | OutputFormat::Raw | OutputFormat::Record if by.is_some() => {
                "txt".to_owned()
            }
            _ => format.to_string(),
        };
        let last = extension(folder);
        let extension = if is_compression_suffix(&last) {
            format!(".{own}.{last}")
        } else {
            format!(".{own}")
        };
        let (keys, columns) = columns.split_at(by.map_or(0, |by| by.keys));
        let part_format = Self {
            folder: without_secrets(folder.to_string_lossy().trim_end_matches('/')),
            extension,
            format,
            by,
            keys: keys.to_vec(),
            columns: columns.to_vec(),
            options: OutputOptions {
                format: Some(format),
                terminal_width: None,
                ..options.clone()
            },
        };
        part_format.try_out()?;
        Ok(part_format)
    }

    /// The `partition by` of the result, if it has one.
    pub fn partition_by(&self) -> Option<PartitionBy> {
        self.by
    }

    /// The options of each file.
    pub fn options(&self) -> &OutputOptions {
        &self.options
    }

    /// Gets ready to write one such file into `file`.
    pub fn write_to(&self, file: File) -> Result<Output, Error> {
        self.open(Destination::Writer(Box::new(file)), self.folder.clone())
    }

    fn try_out(&self) -> Result<Output, Error> {
        self.open(
            Destination::Writer(Box::new(io::sink())),
            format!("{}/part-0{}", self.folder, self.extension),
        )
    }

    fn open(&self, destination: Destination, name: String) -> Result<Output, Error> {
        let file = format!("part{}", self.extension);
        Output::at(
            destination,
            name,
            Path::new(&file),
            &self.columns,
            &self.options,
        )
    }
}

/// The rows of a result by partition, of which a file each can then be written.
pub struct PartitionFiles {
    format: PartFormat,
    encoder: PartitionEncoder,
    rows: PartitionRows,
}

impl PartitionFiles {
    /// Past `memory` bytes, the rows wait in `temp_dir`.
    pub fn new(
        format: PartFormat,
        by: PartitionBy,
        (memory, temp_dir): (usize, &Path),
    ) -> Result<Self, Error> {
        let encoder = PartitionEncoder::new(&format.keys, by, format.try_out()?.encoder());
        Ok(Self {
            format,
            encoder,
            rows: PartitionRows::new(memory, temp_dir),
        })
    }

    /// What makes the pieces that [`write`](Self::write) takes.
    pub fn encoder(&self) -> PartitionEncoder {
        self.encoder.clone()
    }

    /// Takes the next rows of the result.
    pub fn write(&mut self, pieces: &[u8]) -> Result<(), Error> {
        let added = encoder::pieces(pieces)
            .try_for_each(|(partition, rows)| self.rows.add(partition, rows));
        added.map_err(|cause| Error::Write {
            file: self.format.folder.clone(),
            cause,
        })
    }

    /// The paths of the partitions so far, sorted.
    pub fn partitions(&self) -> Vec<&str> {
        self.rows.partitions()
    }

    /// Writes the file of a partition into `file`.
    pub fn write_to(&self, partition: &str, file: File) -> Result<(), Error> {
        self.write_file(
            partition,
            || Ok(Destination::Writer(Box::new(file))),
            || Ok(()),
        )
    }

    pub(super) fn size(&self, partition: &str) -> u64 {
        self.rows.size(partition)
    }

    /// `go_on` is asked between pieces.
    pub(super) fn write_file(
        &self,
        partition: &str,
        create: impl FnOnce() -> io::Result<Destination>,
        go_on: impl Fn() -> io::Result<()>,
    ) -> Result<(), Error> {
        let name = format!("{}/{partition}", self.format.folder);
        let failed = |cause| Error::Write {
            file: name.clone(),
            cause,
        };
        let mut output = self.format.open(create().map_err(failed)?, name.clone())?;
        for rows in self.rows.of(partition) {
            go_on().map_err(failed)?;
            output.write(&rows.map_err(failed)?)?;
        }
        output.finish()
    }
}

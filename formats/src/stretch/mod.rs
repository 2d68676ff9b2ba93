//! Files in stretches that are read one by one, so that a later run can keep what was made of them.

mod checks;
mod cut;
mod stats;

pub use checks::{fields_key, for_survey, of_whole_rows};
pub use stats::{StretchStats, field_name, type_test};

use crate::registry::{Registered, is_text};
use crate::{Error, Pass, Scan};
use jiff::Timestamp;
use mrql_input::{Coverage, Nature};
use mrql_storage::{Change, ContentCheck, Ends, Fingerprint, InputFile, Portion, RecordRange};
use mrql_text::logs::assumed_day;
use mrql_text::{Envelope, WrappingNote};
use serde::Serialize;

/// Two zones are taken to be the same if they agree in so many changes of their offset, from 1970 on.
const COMPARED_TRANSITIONS: usize = 200;

/// One file of a scan.
#[derive(Clone, Copy)]
pub struct ScanFile<'s> {
    scan: &'s Scan,
    index: usize,
}

/// The files of `scan`, unless one is a pipe or is on a cluster.
pub fn versioned_files(scan: &Scan) -> Option<Vec<ScanFile<'_>>> {
    let file = |(index, file): (usize, &InputFile)| {
        file.is_versioned().then_some(ScanFile { scan, index })
    };
    scan.files.iter().enumerate().map(file).collect()
}

/// All that decides what the records of the files of `scan` are, and which are bad.
pub fn records_key(scan: &Scan) -> impl Serialize {
    let Scan {
        format,
        formats,
        options,
        bad_rows,
        keys: _,
        nature: _,
        files: _,
        known: _,
        partition_keys: _,
        declared_floats,
        places: _,
        fields: _,
        extent: _,
        bounds: _,
        timed: _,
        chunk_bytes: _,
        lanes: _,
        level: _,
        lap_policy: _,
        lap_counts: _,
    } = scan;
    let transitions = options
        .spelling
        .zone
        .following(Timestamp::UNIX_EPOCH)
        .take(COMPARED_TRANSITIONS);
    let transitions: Vec<_> = transitions
        .map(|it| (it.timestamp().as_second(), it.offset().seconds()))
        .collect();
    (
        format,
        formats,
        options,
        bad_rows,
        declared_floats,
        transitions,
    )
}

impl<'s> ScanFile<'s> {
    fn file(&self) -> &'s InputFile {
        &self.scan.files[self.index]
    }

    /// What messages call it.
    pub fn name(&self) -> &'s str {
        &self.file().name
    }

    /// How many of its stored bytes are read.
    pub fn size(&self) -> u64 {
        self.file().size().unwrap_or(0)
    }

    /// Which file it is under any name, and what its own start and date say of how it is read.
    pub fn key(&self) -> impl Serialize + use<> {
        let (file, options) = (self.file(), &self.scan.options);
        let of_format = self
            .scan
            .format_of(file)
            .definition()
            .assumed_date(file, options);
        let of_envelope = assumed_day(file, options)
            .filter(|_| file.notes.wrapping() == Some(Envelope::Syslog.into()));
        (file.lasting_part(), of_format, of_envelope)
    }

    /// Its name, if that is in its rows.
    pub fn name_in_rows(&self) -> Option<&'s str> {
        ["_file", "_container", "_host"]
            .iter()
            .any(|column| self.scan.reads(column))
            .then(|| self.name())
    }

    /// What it is now, for a cache that checks logs as `of_logs` says. Ask before reading it.
    pub fn fingerprint(&self, of_logs: ContentCheck) -> Result<Fingerprint, Error> {
        // Nothing is reused of a file that cannot be cut once it has been written to, so it needs no checksums.
        let check = match self.content_check(of_logs) {
            ContentCheck::Whole if self.direct_text()?.is_none() => ContentCheck::Samples,
            check => check,
        };
        self.file().fingerprint(check)
    }

    /// What has become of it since it was `old`. If that takes its present fingerprint, it is left in `present`.
    pub fn change_since(
        &self,
        old: &Fingerprint,
        of_logs: ContentCheck,
        present: &mut Option<Fingerprint>,
    ) -> Result<Change, Error> {
        self.file()
            .change_since(old, self.content_check(of_logs), present)
    }

    /// A log grows at its end, and a table is exported again with changes anywhere.
    fn content_check(&self, of_logs: ContentCheck) -> ContentCheck {
        match self.scan.nature {
            Nature::Log => of_logs,
            Nature::Table => ContentCheck::Whole,
        }
    }

    /// Whether it is known without opening it that nothing comes after `stretch`.
    pub fn is_ended_by(&self, stretch: &RecordRange) -> bool {
        !stretch.is_closed() || self.header_bytes() + stretch.bytes.end >= self.size()
    }

    /// About how many of its stored bytes `stretch` stands for. The first has the header.
    pub fn stored_bytes(&self, stretch: &RecordRange) -> u64 {
        let has_header = stretch.bytes.start == 0 && stretch.ends != Ends::WholeFile;
        stretch.bytes.end - stretch.bytes.start + if has_header { self.header_bytes() } else { 0 }
    }

    fn header_bytes(&self) -> u64 {
        self.file()
            .header
            .as_ref()
            .map_or(0, |header| header.bytes as u64)
    }

    /// Starts to fetch it if it is an object, and says how many bytes that takes.
    pub fn fetch_ahead(&self) -> u64 {
        // The footer of Parquet says which bytes are needed.
        if is_text(self.scan) {
            self.file().fetch(Portion::Piece)
        } else {
            0
        }
    }

    /// Starts to read a stretch with `scan`, which is this file's own or one [`for_survey`].
    pub fn start(&self, scan: &Scan, stretch: &RecordRange) -> Pass {
        let file = self.file().within(stretch.clone());
        Pass::new(
            Scan {
                files: [file].into(),
                ..scan.clone()
            },
            Coverage::Whole,
            Vec::new(),
        )
    }

    /// What to add to a line number from reading `stretch`, given how many lines of rows come before that.
    pub fn line_shift(&self, stretch: &RecordRange, lines_before: u64) -> u64 {
        lines_before.saturating_sub(stretch.lines_before)
    }
}

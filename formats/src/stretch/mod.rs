//! Files in stretches that are read one by one, so that a later run can keep what was made of them.

mod cut;
mod field_ids;
mod stats;

pub use field_ids::{ColumnId, FieldIds};
pub use stats::{FieldNotes, StretchStats};

use crate::registry::{Registered, is_text};
use crate::{Error, Pass, Scan};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use mrql_input::{Coverage, Nature};
use mrql_storage::{
    Change, ContentCheck, Ends, FileId, Fingerprint, InputFile, Portion, RecordRange,
};
use mrql_text::logs::assumed_day;
use mrql_text::{Envelope, WrappingNote};
use serde::Serialize;
use std::collections::HashSet;
use std::path::Path;

/// Two zones are taken to be the same if they agree in so many changes of their offset, from 1970 on.
const COMPARED_TRANSITIONS: usize = 200;

/// A compressed file seldom has more text than this for each of its bytes.
const USUAL_COMPRESSION: u64 = 64;

/// One file of a scan.
#[derive(Clone, Copy)]
pub struct ScanFile<'s> {
    scan: &'s Scan,
    index: usize,
}

/// Whether a later run can tell what has become of each file of `scan`. Of a pipe it cannot.
pub fn is_versioned(scan: &Scan) -> bool {
    scan.files.iter().all(InputFile::is_versioned)
}

/// Whether the files of `scan` have to be parsed, and do not store columns.
pub fn is_parsed(scan: &Scan) -> bool {
    is_text(scan)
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
        chunk_bytes: _,
        lanes: _,
        level: _,
        lap_policy: _,
        lap_counts: _,
    } = scan;
    (
        format,
        formats,
        options,
        bad_rows,
        declared_floats,
        zone_key(&options.spelling.zone),
    )
}

/// The offsets of `zone`, which may change with the machine's database of zones though its name does not.
pub fn zone_key(zone: &TimeZone) -> impl Serialize {
    let first = zone.to_offset(Timestamp::UNIX_EPOCH).seconds();
    let transitions = zone.following(Timestamp::UNIX_EPOCH);
    let transitions = transitions
        .take(COMPARED_TRANSITIONS)
        .map(|it| (it.timestamp().as_second(), it.offset().seconds()));
    (first, Vec::from_iter(transitions))
}

impl<'s> ScanFile<'s> {
    /// The file at this place among those of `scan`.
    pub fn new(scan: &'s Scan, index: usize) -> Self {
        Self { scan, index }
    }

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

    /// Its path and which file that leads to, unless it is from a URL.
    pub fn local_file(&self) -> Option<(&'s Path, FileId)> {
        Some((self.file().path(), self.file().id()?))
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

    /// How many of its stored bytes come after the first `read` of its rows.
    pub fn unread_bytes(&self, read: u64) -> u64 {
        self.size().saturating_sub(self.header_bytes() + read)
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

    /// These `fields` of its scan, with those that they cannot be read without, in the order of the scan.
    pub fn companions(&self, fields: &[usize]) -> Vec<usize> {
        let name = |at: &usize| &self.scan.fields[*at].column;
        let names: HashSet<_> = fields.iter().map(name).collect();
        let all = 0..self.scan.fields.len();
        all.filter(|at| names.contains(name(at))).collect()
    }

    /// Starts to read `fields` in a stretch. They must include their [companions](Self::companions).
    pub fn start(&self, fields: &[usize], stretch: &RecordRange) -> Pass {
        Pass::new(self.scan_of(fields, stretch), Coverage::Whole, Vec::new())
    }

    /// The same in chunks of about so many `bytes` of text, which are the same in every run.
    pub fn start_in_chunks(&self, fields: &[usize], stretch: &RecordRange, bytes: u64) -> Pass {
        // Each chunk gets a buffer of that size.
        let bytes = bytes.min(self.size().saturating_mul(USUAL_COMPRESSION));
        let scan = self.scan_of(fields, stretch);
        Pass::new(
            scan.with_chunk_bytes(bytes as usize),
            Coverage::Whole,
            Vec::new(),
        )
    }

    fn scan_of(&self, fields: &[usize], stretch: &RecordRange) -> Scan {
        Scan {
            files: [self.file().within(stretch.clone())].into(),
            fields: Vec::from_iter(fields.iter().map(|at| self.scan.fields[*at].clone())),
            ..self.scan.clone()
        }
    }
}

//! Maps one stretch, and keeps its output apart from all others.

use super::cached_scan::CachedScan;
use super::manifest::{Entry, Outputs};
use super::time_filter::Passing;
use crate::lock;
use crate::progress::Progress;
use crate::sink::Encode;
use crate::task::{MapInput, MapOutput};
use crate::{Error, Position, Restart};
use mrql_formats::stretch::{for_survey, of_whole_rows};
use mrql_formats::{RecordRange, Scan, ScanFile, StretchStats};
use mrql_runtime::Segment;
use mrql_values::columnar;
use mrql_values::warnings::{WarningLog, Warnings};
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

/// A stretch gets another worker for each so many bytes, if one has nothing else to do.
const BYTES_PER_WORKER: u64 = 512 << 10;
/// Among the columns that are no longer surveyed, this stands for the keys that the schema lacks.
const OTHER_KEYS: &str = "\0";
/// After so many columns have been taken out of a stretch's survey, it is read without one.
const MOST_RETRIES: usize = 4;

/// A stretch that is to be read.
pub struct Reading<'r> {
    pub file: ScanFile<'r>,
    pub rank: u64,
    pub stretch: RecordRange,
    pub source: usize,
    pub progress: &'r Progress,
}

impl CachedScan<'_> {
    /// Maps a stretch, and surveys it on the way. The survey changes neither the error nor the warnings.
    pub(super) fn read(&self, reading: &Reading<'_>) -> Result<(Entry, Outputs), Error> {
        let mut findings = StretchStats::default();
        for _ in 0..MOST_RETRIES {
            let unsurveyed = lock(&self.unsurveyed).clone();
            let survey = for_survey(&self.scan, |column| !unsurveyed.contains(column));
            let survey = if unsurveyed.contains(OTHER_KEYS) {
                survey
            } else {
                of_whole_rows(survey)
            };
            let has_more_fields = survey.fields().len() > self.scan.fields().len();
            let column = match self.map(&survey, reading) {
                Ok((entry, _))
                    if has_more_fields && entry.warnings.iter().any(|it| !it.is_empty()) =>
                {
                    findings = entry.stats;
                    break;
                }
                Ok(mapped) => return Ok(mapped),
                Err(Error::Restart(Restart::Widen(_, widening))) => widening.column,
                Err(Error::Format(error)) => match *error {
                    mrql_formats::Error::Declared { column, .. } => column,
                    _ if has_more_fields => break,
                    error => return Err(error.into()),
                },
                Err(error) => return Err(error),
            };
            let reads = |scan: &Scan| {
                scan.fields()
                    .iter()
                    .any(|field| field.column == column && field.path.is_empty())
            };
            match (reads(&self.scan), reads(&survey)) {
                (true, _) => break,
                (false, true) => lock(&self.unsurveyed).insert(column),
                (false, false) if unsurveyed.contains(OTHER_KEYS) => break,
                (false, false) => lock(&self.unsurveyed).insert(OTHER_KEYS.to_owned()),
            };
        }
        let (mut entry, outputs) = self.map(&for_survey(&self.scan, |_| false), reading)?;
        entry.stats.add_findings(&findings);
        Ok((entry, outputs))
    }

    fn map(&self, scan: &Scan, reading: &Reading<'_>) -> Result<(Entry, Outputs), Error> {
        let Reading {
            file,
            rank,
            stretch,
            source,
            progress,
        } = reading;
        let pass = file.start(scan, stretch);
        if self.keeps_rejects() {
            pass.keep_rejects();
        }
        let (input, encode) = (
            MapInput::Source(*source, pass),
            Arc::new(columnar::write) as Encode,
        );
        let logs: Vec<WarningLog> = self
            .consumers
            .iter()
            .map(|_| WarningLog::default())
            .collect();
        let rows: Vec<Mutex<BTreeMap<u64, Segment>>> =
            self.consumers.iter().map(|_| Mutex::default()).collect();
        let deliveries: Vec<_> = (rows.iter())
            .map(|rows| {
                move |part, segment| {
                    lock(rows).insert(part, segment);
                    Ok(())
                }
            })
            .collect();
        let task = |at: usize| {
            let (consumer, code) = (&self.consumers[at], self.consumers[at].sharer.code);
            let output = if code.job.shuffle.is_some() {
                MapOutput::Unrouted
            } else {
                MapOutput::Rows(&encode, &deliveries[at])
            };
            (code.map_task(self.branch, output, consumer.sharer.context))
                .after_columns(consumer.first_field)
                .in_stretch(
                    Position::of_file(*rank)..Position::of_file(rank + 1),
                    &logs[at],
                )
        };
        let workers = (file.stored_bytes(stretch) / BYTES_PER_WORKER + 1)
            .min(rayon::current_num_threads() as u64);
        let blocks = input.map(
            workers as usize,
            || (0..self.consumers.len()).map(task).collect(),
            progress,
        );
        let blocks = blocks.map_err(|(_, error)| error)?;
        let MapInput::Source(_, pass) = &input else {
            unreachable!("the input is a source")
        };
        let stats = file.stats(stretch, pass)?;
        let chunks =
            |(blocks, rows): (Vec<mrql_runtime::Block>, &Mutex<BTreeMap<u64, Segment>>)| {
                let rows = std::mem::take(&mut *lock(rows))
                    .into_values()
                    .flat_map(|segment| segment.chunks);
                blocks
                    .into_iter()
                    .map(|block| block.bytes)
                    .chain(rows)
                    .collect()
            };
        let warnings = |log: &WarningLog| {
            let mut all = Warnings::default();
            log.take(None)
                .into_values()
                .for_each(|later| all.append(later));
            all
        };
        let entry = Entry {
            stretch: stretch.clone(),
            filters: self.filters_key,
            is_unfiltered: self.passes(&stats, Passing::All),
            stats,
            warnings: logs.iter().map(warnings).collect(),
            output: None,
        };
        Ok((entry, blocks.into_iter().zip(&rows).map(chunks).collect()))
    }
}

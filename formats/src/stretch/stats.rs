//! What a stretch held, besides its rows.

use super::ScanFile;
use crate::read::ChunkStats;
use crate::{Error, Pass};
use mrql_schema::LeftOutLines;
use mrql_storage::RecordRange;
use mrql_values::Arena;
use mrql_values::warnings::{self, Subject, Warnings};
use serde::{Deserialize, Serialize};

/// The counts and bad rows of a stretch, which are the same whichever fields are read.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct StretchStats {
    /// Its lines are numbered as if the stretch were the first of its file.
    rows: ChunkStats,
    lines: u64,
}

/// What reading one field of a stretch has shown, besides its values.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct FieldNotes {
    /// Whether a row has a value, though the schema knows of none.
    pub is_seen: bool,
    /// The warnings about its values.
    pub warnings: Warnings,
}

impl StretchStats {
    /// How many line feeds it has.
    pub fn lines(&self) -> u64 {
        self.lines
    }

    /// Whether it has bad rows whose lines have not been kept.
    pub fn lacks_rejects(&self) -> bool {
        self.rows.bad_rows > 0 && self.rows.rejects.is_empty()
    }

    /// Whether a run that reads it says nothing about that.
    pub fn is_clean(&self) -> bool {
        let rows = &self.rows;
        let is_mended = rows.replaced_bytes || rows.dropped_nuls || rows.dropped_unfinished_line;
        rows.bad_rows == 0 && !is_mended && rows.left_out == LeftOutLines::default()
    }

    /// Takes in those of the stretch that follows.
    pub fn append(&mut self, mut next: Self) {
        for line in next.rows.line_numbers_mut() {
            *line += self.lines;
        }
        let lacks_rejects = self.lacks_rejects() || next.lacks_rejects();
        self.rows.append(next.rows);
        self.lines += next.lines;
        if lacks_rejects {
            self.rows.rejects.clear();
        }
    }

    /// Takes in what only an `earlier` reading of the same stretch has found.
    pub fn complete(&mut self, earlier: Self) {
        self.rows.laps = self.rows.laps.take().or(earlier.rows.laps);
        if self.lacks_rejects() {
            self.rows.rejects = earlier.rows.rejects;
        }
    }
}

impl FieldNotes {
    /// Takes in those of the stretch that follows.
    pub fn append(&mut self, next: Self) {
        self.is_seen |= next.is_seen;
        self.warnings.append(next.warnings);
    }
}

impl ScanFile<'_> {
    /// What `pass`, which has read all of `stretch`, found there.
    pub fn stats(&self, stretch: &RecordRange, pass: &Pass) -> Result<StretchStats, Error> {
        let mut rows = ChunkStats::default();
        for chunk in pass.stats().chunks(None)? {
            rows.append(chunk);
        }
        for line in rows.line_numbers_mut() {
            *line -= stretch.lines_before;
        }
        let lines = (pass.last_line() + 1).saturating_sub(pass.scan().files[0].first_line());
        Ok(StretchStats { rows, lines })
    }

    /// The notes on each of `fields`, from the `stats` and the warnings of a reading of just those in `stretch`.
    ///
    /// There are none if a warning fails the run.
    pub fn notes(
        &self,
        stretch: &RecordRange,
        fields: &[usize],
        stats: &mut StretchStats,
        mut raised: Warnings,
    ) -> Option<Vec<FieldNotes>> {
        let seen = std::mem::take(&mut stats.rows.seen);
        // That fails only a run that uses `now()`.
        let lacks_offsets = !raised.take(Subject::NoOffset).is_empty();
        let of_address = raised.take(Subject::NotAnAddress);
        let mut of_time = raised.take(Subject::MissingYear);
        of_time.append(raised.take(Subject::MissingDate));
        let notes = |(slot, &at): (usize, &usize)| {
            let field = &self.scan.fields[at];
            let mut warnings = match field.column.as_str() {
                "ip" => of_address.clone(),
                "time" => of_time.clone(),
                _ => Warnings::default(),
            };
            if lacks_offsets && field.ty.is_time() {
                warnings.append(self.missing_offset(stretch, at));
            }
            FieldNotes {
                is_seen: seen.contains(&slot),
                warnings,
            }
        };
        (raised.is_empty()).then(|| fields.iter().enumerate().map(notes).collect())
    }

    /// The warning about the first time with no offset that reading one field alone gives, if it gives one.
    fn missing_offset(&self, stretch: &RecordRange, field: usize) -> Warnings {
        let mut reader = self.start(&self.companions(&[field]), stretch).reader();
        let mut arena = Arena::new();
        while let Ok(Some(_)) = reader.next_chunk() {
            while let (true, mut raised) =
                warnings::collect(|| matches!(reader.next_batch(&arena), Ok(Some(_))))
            {
                let missing = raised.take(Subject::NoOffset);
                if !missing.is_empty() {
                    return missing;
                }
                arena.reset();
            }
        }
        Warnings::default()
    }

    /// Counts the `stretches` of this file, all of them in order, as read by `pass`. Files must come in order too.
    ///
    /// The fields that are `seen` have had a value, though the schema knows of none.
    pub fn absorb<'s>(
        &self,
        stretches: impl Iterator<Item = &'s StretchStats>,
        seen: Vec<usize>,
        pass: &Pass,
    ) {
        let mut all = StretchStats::default();
        stretches.for_each(|stats| all.append(stats.clone()));
        // Another query may have read times that this one does not use.
        all.rows
            .laps
            .take_if(|_| pass.scan().slot("time").is_none());
        all.rows
            .first_bad
            .iter_mut()
            .for_each(|row| self.name().clone_into(&mut row.place.file));
        all.rows.seen.extend(seen);
        pass.stats().record(ChunkStats {
            file: self.index,
            bytes: 0,
            ..all.rows
        });
    }
}

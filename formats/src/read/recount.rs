//! Reads one column of times a second time, to count its [`Laps`]. A reader itself sees only its own chunks.

use super::Pass;
use crate::{BadRows, Error, Extent, Field, Scan};
use mrql_input::Coverage;
use mrql_input::laps::{FileLaps, LapPolicy, Laps, Period};
use mrql_storage::InputFile;
use mrql_values::{Arena, Type, warnings};
use std::collections::BTreeMap;

/// The column `field` in all of `file`, whatever share of it `pass` reads.
pub(super) struct Recount<'a> {
    pub pass: &'a Scan,
    pub file: &'a InputFile,
    pub field: &'a Field,
    pub policy: LapPolicy,
}

impl Recount<'_> {
    /// What `count` gives, which is called once for all passes over the source.
    pub fn once(&self, count: impl FnOnce() -> Result<FileLaps, Error>) -> Result<FileLaps, Error> {
        let column = [std::slice::from_ref(&self.field.column), &self.field.path].concat();
        let key = (self.file.name.clone(), column, self.policy);
        self.pass.lap_counts.get_or_count(key, count)
    }

    /// The laps of its times, of which `place` gives the key in [`FileLaps`] and the period.
    pub fn count(
        &self,
        coverage: Coverage,
        place: impl Fn(i64) -> Option<(i64, Period)>,
    ) -> Result<FileLaps, Error> {
        let mut all = BTreeMap::new();
        let mut whole = self.file.clone();
        whole.range = None;
        let scan = Scan {
            files: [whole].into(),
            fields: vec![self.field.clone(), Field::new("_line", Type::Int)],
            extent: Extent::Named,
            bad_rows: BadRows::Skip,
            lap_policy: self.policy,
            ..self.pass.clone()
        };
        let mut reader = Pass::new(scan, coverage, Vec::new()).reader();
        let mut arena = Arena::new();
        let read_all = || {
            while reader.next_chunk()?.is_some() {
                while let Some(batch) = reader.next_batch(&arena)? {
                    let [times, lines] = [0, 1].map(|slot| batch.columns()[slot]);
                    for row in (0..batch.rows()).filter(|row| !times.is_null(*row)) {
                        let time = times.get(row).micros();
                        if let Some((key, period)) = place(time) {
                            let laps = all.entry(key).or_insert_with(|| Laps::new(period, time));
                            laps.observe(time, lines.get(row).as_int() as u64);
                        }
                    }
                    arena.reset();
                }
            }
            Ok(())
        };
        warnings::collect(read_all).0.map(|()| all.into())
    }
}

//! Covers one file with stretches: those that can be passed over, those whose output is kept, and those to read.

use super::cached_scan::CachedScan;
use super::key::Key;
use super::manifest::{Entry, KeptOutput, Manifest, Misfit, Outputs};
use super::merge;
use super::stretch_state::StretchState;
use crate::Error;
use mrql_formats::{Change, Fingerprint, RecordRange, ScanFile};
use std::collections::{BTreeMap, HashSet};

/// The part of a manifest that still holds for its file.
#[derive(Default)]
pub struct Known {
    entries: Vec<Entry>,
    misfit: Option<Misfit>,
    pub rank: Option<u64>,
    output_files: HashSet<Key>,
    /// Whether the manifest has to be written again.
    is_stale: bool,
}

impl Known {
    /// If it finds out the `present` version of the file on the way, it leaves that there.
    fn load(
        scan: &CachedScan<'_>,
        key: Key,
        file: &ScanFile<'_>,
        present: &mut Option<Fingerprint>,
    ) -> Result<Self, Error> {
        let Some(manifest) = Manifest::load(scan.cache, key) else {
            return Ok(Self::default());
        };
        let change = file.change_since(&manifest.version, scan.cache.log_check, present)?;
        let output_files = manifest.output_files();
        let Manifest {
            version,
            rank,
            mut entries,
            misfit,
        } = manifest;
        if change == Change::None {
            present.get_or_insert(version);
        }
        let holds = |stretch: &RecordRange| {
            change != Change::Rewritten && (change != Change::Appended || stretch.is_closed())
        };
        entries.retain(|entry| holds(&entry.stretch));
        Ok(Self {
            entries,
            misfit: misfit.filter(|misfit| holds(&misfit.stretch)),
            rank: Some(rank),
            output_files,
            is_stale: change != Change::None,
        })
    }

    /// Adds `entry` in place of all that it overlaps.
    fn insert(&mut self, entry: Entry) {
        let bytes = &entry.stretch.bytes;
        let first = self
            .entries
            .partition_point(|old| old.stretch.bytes.end <= bytes.start);
        let last = self
            .entries
            .partition_point(|old| old.stretch.bytes.start < bytes.end);
        self.entries.splice(first..last.max(first), [entry]);
        self.is_stale = true;
    }
}

pub struct FilePlan<'s> {
    pub file: ScanFile<'s>,
    /// The place of the file among the others. It stays the same from run to run as far as their order allows.
    pub rank: u64,
    pub pieces: Vec<StretchState>,
    /// About how many stored bytes this run has read.
    pub bytes_read: u64,
    pub outputs: Known,
    /// What any query has found in the file. It is loaded only if it is needed.
    survey: Option<Known>,
    version: Fingerprint,
}

impl<'s> FilePlan<'s> {
    /// Finds what the cache has of `file`.
    pub fn open(file: ScanFile<'s>, scan: &CachedScan<'_>) -> Result<Self, Error> {
        let mut present = None;
        let mut load = |key| Known::load(scan, key, &file, &mut present);
        let outputs = load(scan.outputs_key(&file))?;
        let survey = scan
            .filters_time()
            .then(|| load(scan.survey_key(&file)))
            .transpose()?;
        let version = present.map_or_else(|| file.fingerprint(scan.cache.log_check), Ok)?;
        Ok(Self {
            file,
            rank: 0,
            pieces: Vec::new(),
            bytes_read: 0,
            outputs,
            survey,
            version,
        })
    }

    /// Gives it its rank. Outputs that hold positions of another are useless.
    pub fn set_rank(&mut self, rank: u64) {
        if self.outputs.rank != Some(rank) {
            self.outputs.entries.clear();
        }
        self.rank = rank;
    }

    /// Chooses its pieces.
    pub fn cover(&mut self, scan: &CachedScan<'_>) -> Result<(), Error> {
        let mut known: BTreeMap<u64, StretchState> = BTreeMap::new();
        // Of several that start in one place, the last counts.
        for entry in self
            .outputs
            .entries
            .iter()
            .filter(|entry| scan.may_reuse(entry))
        {
            known.insert(entry.stretch.bytes.start, StretchState::Kept(entry.clone()));
        }
        let all = self
            .outputs
            .entries
            .iter()
            .chain(self.survey.iter().flat_map(|survey| &survey.entries));
        for entry in all.filter(|entry| scan.filters_time() && scan.may_pass_over(&entry.stats)) {
            let start = entry.stretch.bytes.start;
            let longest = known
                .get(&start)
                .and_then(StretchState::entry)
                .map_or(0, |other| other.stretch.bytes.end);
            if entry.stretch.bytes.end >= longest {
                known.insert(start, StretchState::PassedOver(entry.clone()));
            }
        }
        known.extend(
            self.outputs
                .misfit
                .clone()
                .map(|misfit| (misfit.stretch.bytes.start, StretchState::Misfit(misfit))),
        );

        let (mut at, mut lines, step) = (0, 0, scan.cache.stretch_bytes);
        for (start, piece) in known {
            if start < at {
                continue;
            }
            if start > at {
                self.pieces.extend(
                    self.file
                        .cut(at, Some(start), step, &mut lines)?
                        .into_iter()
                        .map(StretchState::Unread),
                );
            }
            let Some(entry) = self.pieces.push_mut(piece).entry() else {
                return Ok(());
            };
            (at, lines) = (entry.stretch.bytes.end, lines + entry.stats.lines());
            if self.file.is_ended_by(&entry.stretch) {
                return Ok(());
            }
        }
        self.pieces.extend(
            self.file
                .cut(at, None, step, &mut lines)?
                .into_iter()
                .map(StretchState::Unread),
        );
        Ok(())
    }

    /// Takes in a stretch that has just been read.
    pub fn add(
        &mut self,
        at: usize,
        entry: Entry,
        outputs: Outputs,
        scan: &CachedScan<'_>,
    ) -> Result<(), Error> {
        self.bytes_read += self.file.stored_bytes(&entry.stretch);
        if entry.stats.has_times() {
            let survey = match &mut self.survey {
                Some(survey) => survey,
                None => {
                    let key = scan.survey_key(&self.file);
                    self.survey.insert(Known::load(
                        scan,
                        key,
                        &self.file,
                        &mut Some(self.version.clone()),
                    )?)
                }
            };
            let mut stats = entry.stats.for_any_scan();
            survey
                .entries
                .iter()
                .filter(|old| old.stretch == entry.stretch)
                .for_each(|old| stats.add_findings(&old.stats));
            survey.insert(Entry {
                stats,
                warnings: Vec::new(),
                ..entry.clone()
            });
        }
        self.pieces[at] = StretchState::Mapped(entry, outputs);
        Ok(())
    }

    /// Writes what is new to the cache.
    pub fn save(&mut self, scan: &CachedScan<'_>) {
        let (cache, key) = (scan.cache, scan.outputs_key(&self.file));
        for piece in &mut self.pieces {
            match piece {
                StretchState::Mapped(entry, outputs)
                    if entry.output.is_none() && scan.keeps_outputs =>
                {
                    entry.output = KeptOutput::save(outputs, Key::of((key, &entry.stretch)), cache);
                    if entry.output.is_some() {
                        self.outputs.insert(entry.clone());
                    }
                }
                StretchState::Misfit(misfit)
                    if self
                        .outputs
                        .misfit
                        .as_ref()
                        .is_none_or(|old| old.stretch != misfit.stretch) =>
                {
                    (self.outputs.misfit, self.outputs.is_stale) = (Some(misfit.clone()), true);
                }
                _ => {}
            }
        }
        let survey = self
            .survey
            .take()
            .filter(|survey| survey.is_stale)
            .map(|survey| Known {
                entries: merge::join_small_entries(survey.entries, cache.stretch_bytes),
                ..survey
            });
        let manifests = [
            (key, Some(std::mem::take(&mut self.outputs))),
            (scan.survey_key(&self.file), survey),
        ];
        for (key, known) in manifests {
            if let Some(Known {
                entries,
                misfit,
                output_files,
                is_stale: true,
                ..
            }) = known
            {
                Manifest {
                    version: self.version.clone(),
                    rank: self.rank,
                    entries,
                    misfit,
                }
                .save(cache, key, &output_files);
            }
        }
    }
}

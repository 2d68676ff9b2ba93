//! Maps a source for jobs that combine their rows, and keeps their states for the next run.
//!
//! Text has one merged set of states for all its files. If one of those is deleted or rewritten, the set is made again
//! from the kept columns. Parquet has no kept columns, so each of its files has a set of its own.

mod kept;
mod key;
mod ranks;
mod routes;

pub use kept::KeptStates;
pub use key::key_of_rows;
pub use routes::Routes;

use super::scan::{CachedScan, KeptParts};
use super::store::{Access, Key};
use crate::context::TaskContext;
use crate::progress::Progress;
use crate::task::{JobCode, MapInput, MapOutput, MapTask, Parts};
use crate::{Error, Position};
use kept::{CoveredFile, Outputs};
use mrql_formats::Pass;
use mrql_formats::stretch::{StretchStats, is_parsed};
use mrql_runtime::{Balancer, Stored};
use mrql_values::warnings::{WarningLog, Warnings};
use rayon::prelude::*;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::atomic::Ordering::Relaxed;

/// New rows are merged into kept states once mapping them costs this share of loading those.
const MERGING_SHARE: u64 = 4;
/// States that take so many times the bytes of their columns are not worth keeping.
const MOST_GROWTH: u64 = 2;

/// One of the jobs that share a scan.
pub struct Sharer<'s> {
    pub code: &'s JobCode<'s>,
    pub context: TaskContext<'s>,
    /// The key of the rows of each of its look-up tables.
    pub tables: &'s [Key],
    /// Its balancer, if its states may be kept with their [`Routes`].
    pub balancer: Option<Balancer>,
}

/// What some rows have been mapped to.
pub struct Mapped {
    pub outputs: Outputs,
    /// For each job, the routes of its first blocks.
    pub routes: Vec<Option<Routes>>,
    /// Whether an earlier run has mapped some of the rows.
    pub is_refresh: bool,
    /// States whose making has raised any are not kept, so that each run names the same value.
    pub warnings: Warnings,
}

/// The states that a run has found for some files.
struct Found {
    states: KeptStates,
    /// Where the files that they cover are in the scan.
    places: Vec<usize>,
    is_stale: bool,
    outputs: Outputs,
}

struct Maps<'m> {
    sharers: &'m [Sharer<'m>],
    branch: usize,
    progress: &'m Progress,
    key: Key,
    moment: Key,
    identities: Vec<Key>,
}

/// Maps one `branch` of `sharers`, whose source is in these `folders`, and counts all its rows as read by `pass`.
///
/// Unless an error is a restart, a plain pass should follow: that reports it in the usual way.
pub fn gather(
    scan: &mut CachedScan<'_>,
    (sharers, branch): (&[Sharer<'_>], usize),
    folders: &[PathBuf],
    pass: &Pass,
    progress: &Progress,
) -> Result<Mapped, Error> {
    let maps = Maps {
        sharers,
        branch,
        progress,
        key: key::key_of_maps(scan, sharers, branch),
        moment: key::key_of_moment(scan, sharers, branch),
        identities: kept::identities(scan),
    };
    match is_parsed(&scan.scan) {
        true => maps.gather_text(scan, folders, pass),
        false => maps.gather_files(scan, pass),
    }
}

fn size(outputs: &Outputs) -> u64 {
    outputs.iter().flatten().map(Stored::size).sum::<usize>() as u64
}

impl Mapped {
    fn append(&mut self, later: Self) {
        let outputs = self.outputs.iter_mut().zip(later.outputs);
        outputs.for_each(|(blocks, more)| blocks.extend(more));
        self.warnings.append(later.warnings);
        self.is_refresh |= later.is_refresh;
    }
}

impl Maps<'_> {
    fn gather_text(
        &self,
        scan: &mut CachedScan<'_>,
        folders: &[PathBuf],
        pass: &Pass,
    ) -> Result<Mapped, Error> {
        let folders = Vec::from_iter(folders.iter().map(|folder| folder.as_os_str()));
        let only_file = (scan.files.len() == 1).then(|| scan.files[0].key);
        let key = Key::of((self.key, folders, only_file)).marked();
        let found = self.find(scan, &[(key, 0..scan.files.len())])?.remove(0);
        scan.fill(self.progress)?;
        let mut warnings = scan.absorb(pass);

        let parts = scan.parts(|part| !part.is_open);
        let mut mapped = self.map_parts(scan, &parts)?;
        let may_keep = mapped.warnings.is_empty();
        match found {
            Some(mut found) => {
                let is_due = may_keep && parts.cost() * MERGING_SHARE > size(&found.outputs);
                for (blocks, kept) in mapped.outputs.iter_mut().zip(found.outputs) {
                    blocks.splice(..0, kept);
                }
                mapped.is_refresh = true;
                if is_due {
                    mapped.outputs = self.merge(mapped.outputs)?;
                    self.keep_text(scan, key, &mut mapped)?;
                } else {
                    if found.is_stale {
                        found.states.renew(key, &found.places, scan);
                    }
                    mapped.routes = found.states.routes;
                }
            }
            None if may_keep && size(&mapped.outputs) < MOST_GROWTH * parts.cost() => {
                self.keep_text(scan, key, &mut mapped)?;
            }
            None => {}
        }
        warnings.append(mapped.warnings);
        mapped.warnings = warnings;
        mapped.append(self.map_parts(scan, &scan.parts(|part| part.is_open))?);
        Ok(mapped)
    }

    fn gather_files(&self, scan: &mut CachedScan<'_>, pass: &Pass) -> Result<Mapped, Error> {
        let keys = self
            .identities
            .iter()
            .map(|it| Key::of((self.key, it)).marked());
        let sets = Vec::from_iter(keys.enumerate().map(|(file, key)| (key, file..file + 1)));
        let found = self.find(scan, &sets)?;
        let cache = scan.cache;
        scan.each_file(|kept, file| {
            kept.take_fingerprint(file, cache)
                .map(|()| kept.save(cache))
        })?;
        let scan = &*scan;
        let of_file = |(file, found): (usize, Option<Found>)| {
            let key = sets[file].0;
            let Some(mut found) = found else {
                return self.map_file(scan, file, key);
            };
            if found.is_stale {
                found.states.renew(key, &found.places, scan);
            }
            let mapped = Mapped {
                outputs: found.outputs,
                is_refresh: true,
                ..self.nothing()
            };
            Ok((mapped, found.states.stats.unwrap_or_default()))
        };
        let files = found
            .into_par_iter()
            .enumerate()
            .with_max_len(1)
            .map(of_file);
        let mut all = self.nothing();
        for (file, (mapped, stats)) in files
            .collect::<Result<Vec<_>, _>>()?
            .into_iter()
            .enumerate()
        {
            scan.file(file)
                .absorb([&stats].into_iter(), Vec::new(), pass);
            all.append(mapped);
        }
        Ok(all)
    }

    /// Loads the states that still hold of each of these `sets` of files. It gives the files their ranks and covered rows.
    fn find(
        &self,
        scan: &mut CachedScan<'_>,
        sets: &[(Key, Range<usize>)],
    ) -> Result<Vec<Option<Found>>, Error> {
        let cache = scan.cache;
        let load = |(key, _): &(Key, _)| cache.load::<KeptStates>(*key, Access::Use);
        let loaded: Vec<_> = sets.par_iter().map(load).collect();
        let (mut valid, mut ranks) = (Vec::new(), vec![None; scan.files.len()]);
        for (states, (_, files)) in loaded.into_iter().zip(sets) {
            let Some(states) = states.filter(|states| states.moment == self.moment) else {
                valid.push(None);
                continue;
            };
            let found = states.find_files(scan, files.clone(), &self.identities)?;
            for (place, covered) in found.iter().flat_map(|it| &it.0).zip(&states.files) {
                ranks[*place] = Some(covered.rank);
            }
            valid.push(found.map(|found| (states, found)));
        }
        if self.has_positions() {
            let ranks = ranks::assign(&ranks);
            let ranks = ranks.ok_or_else(|| Error::Engine("too many files to rank".to_owned()))?;
            let files = scan.files.iter_mut().zip(ranks);
            files.for_each(|(kept, rank)| kept.rank = rank);
        }
        let load = |valid: Option<(KeptStates, (Vec<usize>, bool))>| {
            let (states, (places, is_stale)) = valid?;
            let mut ranks = places.iter().zip(&states.files);
            let has_same_ranks = ranks.all(|(place, old)| scan.files[*place].rank == old.rank);
            (has_same_ranks || !self.has_positions()).then_some(())?;
            Some(Found {
                outputs: states.load(cache, self.sharers[0].context.store)?,
                states,
                places,
                is_stale,
            })
        };
        let all: Vec<_> = valid.into_par_iter().map(load).collect();
        for found in all.iter().flatten() {
            for (place, covered) in found.places.iter().zip(&found.states.files) {
                scan.files[*place].covered_rows = covered.rows;
            }
        }
        Ok(all)
    }

    /// Whether the states hold the positions of rows.
    fn has_positions(&self) -> bool {
        self.sharers.iter().any(|sharer| {
            let branch = &sharer.code.job.branches[self.branch];
            let position = branch.feed.source().map(|source| &source.scan.position);
            branch.flow.inputs.last() == position
        })
    }

    /// Routes the states that all rows of `scan` have been `mapped` to, but those that may yet change, and keeps them.
    fn keep_text(&self, scan: &CachedScan<'_>, key: Key, mapped: &mut Mapped) -> Result<(), Error> {
        let jobs = self.sharers.iter().zip(&mut mapped.outputs);
        let routes = jobs.map(|(sharer, chunks)| Routes::make(sharer, chunks));
        mapped.routes = routes.collect::<Result<_, _>>()?;
        let covered = |file: usize| {
            let stretches = scan.files[file].manifest.stretches.iter();
            let stretches = stretches.filter(|stretch| !stretch.range.is_open());
            let rows = stretches.map(|stretch| stretch.rows()).sum();
            (rows > 0).then(|| CoveredFile::new(scan, file, self.identities[file], rows))
        };
        let states = KeptStates {
            moment: self.moment,
            files: (0..scan.files.len()).filter_map(covered).collect(),
            blocks: Vec::new(),
            routes: mapped.routes.clone(),
            stats: None,
        };
        states.save(key, &mapped.outputs, scan.cache);
        Ok(())
    }

    /// Maps a file that stores columns, and keeps its states under `key`.
    fn map_file(
        &self,
        scan: &CachedScan<'_>,
        index: usize,
        key: Key,
    ) -> Result<(Mapped, StretchStats), Error> {
        let file = scan.file(index);
        let (all, fields) = (file.whole(), Vec::from_iter(0..scan.scan.fields.len()));
        let start = Position::of_file(scan.files[index].rank);
        let input = MapInput::File(scan.source, file.start(&fields, &all), start);
        let mapped = self.map(&input, usize::MAX, |at| {
            let earlier = self.sharers[..at].iter();
            let earlier = Vec::from_iter(earlier.map(|it| &it.code.job.branches[self.branch]));
            let Sharer { code, context, .. } = self.sharers[at];
            (code.map_task(self.branch, MapOutput::Unrouted, context)).after(&earlier)
        })?;
        let MapInput::File(_, pass, _) = &input else {
            unreachable!("the input is a file")
        };
        let stats = file.stats(&all, pass)?;
        scan.bytes_read.fetch_add(file.size(), Relaxed);
        if mapped.warnings.is_empty() {
            let states = KeptStates {
                moment: self.moment,
                files: vec![CoveredFile::new(
                    scan,
                    index,
                    self.identities[index],
                    u64::MAX,
                )],
                blocks: Vec::new(),
                routes: mapped.routes.clone(),
                stats: Some(stats.clone()),
            };
            states.save(key, &mapped.outputs, scan.cache);
        }
        Ok((mapped, stats))
    }

    fn map_parts(&self, scan: &CachedScan<'_>, parts: &KeptParts<'_>) -> Result<Mapped, Error> {
        self.map(&MapInput::listed(parts), parts.count(), |at| {
            let Sharer { code, context, .. } = self.sharers[at];
            scan.map_task((at, code), self.branch, MapOutput::Unrouted, context)
        })
    }

    /// Maps `input`, which has at most so many `parts`, with the `task` of each sharer.
    fn map<'c>(
        &self,
        input: &MapInput<'_>,
        parts: usize,
        task: impl Fn(usize) -> MapTask<'c> + Sync,
    ) -> Result<Mapped, Error> {
        let (mut mapped, log) = (self.nothing(), WarningLog::default());
        let tasks =
            || Vec::from_iter((0..self.sharers.len()).map(|at| task(at).with_warnings(&log)));
        let blocks = input.map(
            parts.min(rayon::current_num_threads()),
            tasks,
            self.progress,
        );
        for (outputs, blocks) in mapped.outputs.iter_mut().zip(blocks.map_err(|it| it.1)?) {
            outputs.extend(blocks.into_iter().map(|block| block.bytes));
        }
        (log.take(None).into_values()).for_each(|later| mapped.warnings.append(later));
        Ok(mapped)
    }

    /// The same `outputs`, with each group once.
    fn merge(&self, outputs: Outputs) -> Result<Outputs, Error> {
        let merge = |(it, blocks): (&Sharer<'_>, _)| it.code.recombine(blocks, it.context);
        self.sharers.iter().zip(outputs).map(merge).collect()
    }

    fn nothing(&self) -> Mapped {
        Mapped {
            outputs: self.sharers.iter().map(|_| Vec::new()).collect(),
            routes: vec![None; self.sharers.len()],
            is_refresh: false,
            warnings: Warnings::default(),
        }
    }
}

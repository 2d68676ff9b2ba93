//! Reduce tasks, and the second step that joins the pieces of split keys.

use super::{Block, GroupOrder, Groups, Visit};
use crate::partition::{ReducerId, SecondStep, SegmentId};
use crate::statistics::Census;
use crate::{
    BlockReader, Effort, Error, Layout, PartitionTable, ReducerProfile, Rows, Segment,
    SegmentWriter, Shape, Statistics, Store, thread_seconds,
};
use mrql_values::Arena;
use rayon::prelude::*;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

/// The reduce side of a job. Each thread has its own.
pub trait Reducer {
    /// How it can fail.
    type Error: From<Error> + Send;

    /// Reduces whole groups, all of which it must read.
    fn reduce(&mut self, groups: &mut Groups, out: &mut SegmentWriter) -> Result<(), Self::Error>;

    /// The order in which it wants groups. It gets them sorted in any case if the result is to be in key order.
    fn group_order(&self) -> GroupOrder {
        GroupOrder::Sorted
    }

    /// Sums up one piece of a split key. Only jobs with a [`SecondStep`] need it.
    fn survey(&mut self, _piece: &mut Groups) -> Result<Vec<u8>, Self::Error> {
        Ok(Vec::new())
    }

    /// Writes the output of `pieces[index]`, knowing all non-empty pieces of `key`, in order.
    ///
    /// # Panics
    /// By default: a job with a [`SecondStep`] would lose its split keys without it.
    fn stitch(
        &mut self,
        _key: &[u8],
        _pieces: &[Piece],
        _index: usize,
        _out: &mut SegmentWriter,
    ) -> Result<(), Self::Error> {
        panic!("a job that splits keys with a second step needs a reducer that stitches")
    }

    /// Ends its work, after its last segment or piece.
    fn finish(&mut self) -> Result<(), Self::Error> {
        Ok(())
    }
}

/// A surveyed piece of a split key.
#[derive(Debug)]
pub struct Piece {
    /// Where its output belongs.
    pub segment: SegmentId,
    /// What [`Reducer::survey`] made of it.
    pub summary: Vec<u8>,
    /// The blocks of its sorted rows, if the second step needs them.
    pub records: Segment,
}

impl Piece {
    /// Shows its rows, which have this shape, to `visit`, at most so many at a time.
    pub fn each_batch<E: From<Error>>(
        &self,
        shape: &Shape,
        most: usize,
        visit: &mut Visit<'_, E>,
    ) -> Result<(), E> {
        let (mut reader, mut arena, mut starts_group) =
            (BlockReader::new(shape), Arena::new(), true);
        for block in &self.records.chunks {
            for rows in reader.read(&block.load()?).chunks(most) {
                let starts = arena.alloc_slice_copy(rows.starts);
                starts[0] = std::mem::take(&mut starts_group);
                visit(Rows { starts, ..rows }, &arena)?;
                arena.reset();
            }
        }
        Ok(())
    }
}

/// What one reduce task leaves, besides its segments.
#[derive(Debug, Default)]
pub struct Reduced {
    /// The work it did.
    pub profile: ReducerProfile,
    /// The keys it saw.
    pub statistics: Statistics,
    /// The pieces that await the second step.
    pub pieces: Vec<Piece>,
}

/// What the reducers of a shuffle did.
#[derive(Debug, Default)]
pub struct Report {
    /// One entry for each reducer.
    pub reducers: Vec<ReducerProfile>,
    /// The keys that they saw.
    pub statistics: Statistics,
}

/// One thread's means to reduce segments. Its buffers serve one after the other.
struct Worker<'a, R> {
    table: &'a PartitionTable,
    reducer: &'a mut R,
    groups: Groups,
    out: SegmentWriter,
    pieces: Vec<Piece>,
}

impl<'a, R: Reducer> Worker<'a, R> {
    /// One of `count` that share the keys.
    fn new(
        table: &'a PartitionTable,
        reducer: &'a mut R,
        store: &Arc<Store>,
        count: usize,
    ) -> Self {
        let mut groups = Groups::new(table.shape(), store, store.worker_share() / 2);
        groups.census = Some(Census::new(table.layout(), count));
        Self {
            table,
            reducer,
            groups,
            out: SegmentWriter::new(store),
            pieces: Vec::new(),
        }
    }

    /// Reduces or surveys one segment, and adds that to the `profile` of its reducer.
    fn run(
        &mut self,
        (segment, blocks): (SegmentId, Vec<Block>),
        profile: &mut ReducerProfile,
        deliver: impl Fn(SegmentId, Segment) -> Result<(), R::Error>,
    ) -> Result<(), R::Error> {
        if blocks.is_empty() {
            return deliver(segment, Segment::default());
        }
        let (started, is_piece) = (thread_seconds(), self.table.split_key(segment).is_some());
        for block in &blocks {
            profile.rows += u64::from(block.rows);
            profile.bytes += block.bytes.size() as u64;
        }
        let order = match self.table.layout() {
            Layout::Hashes => self.reducer.group_order(),
            Layout::Ranges => GroupOrder::Sorted,
        };
        let order = (!is_piece && !self.table.shape().keys.is_empty()).then_some(order);
        let sets = match order {
            Some(GroupOrder::Any) => self.groups.second_pass().by_hash(blocks)?,
            _ => vec![blocks],
        };
        let step = if is_piece {
            self.table.second_step()
        } else {
            SecondStep::None
        };
        let mut is_cut = sets.len() > 1;
        self.groups.segment = Some(segment);
        for blocks in sets {
            self.groups.fill(blocks, order)?;
            is_cut |= self.groups.is_cut();
            self.reduce(segment, step)?;
        }
        profile.segments += 1;
        profile.second_passes += u64::from(is_cut);
        profile.cpu_seconds += thread_seconds() - started;
        match step {
            SecondStep::None => deliver(segment, self.out.finish()?),
            _ => Ok(()),
        }
    }

    fn reduce(&mut self, segment: SegmentId, step: SecondStep) -> Result<(), R::Error> {
        let (started, groups) = (thread_seconds(), &mut self.groups);
        if step == SecondStep::None {
            self.reducer.reduce(groups, &mut self.out)?;
        } else {
            let summary = self.reducer.survey(groups)?;
            let records = match step {
                SecondStep::Records => groups.sorted_blocks()?,
                _ => Segment::default(),
            };
            self.pieces.push(Piece {
                segment,
                summary,
                records,
            });
        }
        if let Some(census) = &mut groups.census {
            census.end_segment(
                self.table.split_key(segment).is_some(),
                thread_seconds() - started,
            );
        }
        Ok(())
    }

    fn finish(self) -> Result<(Statistics, Vec<Piece>), R::Error> {
        self.reducer.finish()?;
        let statistics = self.groups.census.map(Census::finish);
        Ok((statistics.unwrap_or_default(), self.pieces))
    }
}

/// Every segment of the table, with its blocks.
fn by_segment(table: &PartitionTable, blocks: Vec<Block>) -> Vec<(SegmentId, Vec<Block>)> {
    let ids = (0..table.segments().len() as u32).map(SegmentId);
    let mut segments = Vec::from_iter(ids.map(|id| (id, Vec::new())));
    for block in blocks {
        segments[block.segment.index()].1.push(block);
    }
    segments
}

/// Runs all reduce tasks and the second step on the current rayon pool.
///
/// `deliver` gets every segment of the table once, the empty ones too.
pub fn reduce<R: Reducer>(
    table: &PartitionTable,
    blocks: Vec<Block>,
    store: &Arc<Store>,
    reducer: impl Fn() -> Result<R, R::Error> + Sync,
    deliver: impl Fn(SegmentId, Segment) -> Result<(), R::Error> + Sync,
) -> Result<Report, R::Error> {
    let owner = |id: SegmentId| table.segments()[id.index()].reducer.index();
    let mut tasks: Vec<Vec<_>> = Vec::new();
    for segment in by_segment(table, blocks) {
        let task = match table.effort() {
            Effort::Quick => segment.0.index(),
            Effort::Thorough => owner(segment.0),
        };
        tasks.resize_with(tasks.len().max(task + 1), Vec::new);
        tasks[task].push(segment);
    }
    // Tasks start in order, so an ordered result can be written while later ones run.
    let workers = tasks.len().min(threads(table));
    let tasks = Mutex::new(tasks.into_iter());
    let tasks = || tasks.lock().expect("no code panics under this lock");
    let next_task = || tasks().next();
    let work = |_| {
        let (mut reducer, mut profiles) = (
            reducer()?,
            vec![ReducerProfile::default(); table.reducers()],
        );
        let mut worker = Worker::new(table, &mut reducer, store, workers);
        for segment in std::iter::from_fn(next_task).flatten() {
            let profile = &mut profiles[owner(segment.0)];
            (worker.run(segment, profile, &deliver))
                .inspect_err(|_| *tasks() = Default::default())?;
        }
        Ok((worker.finish()?, profiles))
    };
    let done = (0..workers).into_par_iter().with_max_len(1).map(work);
    let (done, profiles): (Vec<_>, Vec<_>) = done.collect::<Result<_, R::Error>>()?;
    let (statistics, pieces): (Vec<_>, Vec<_>) = done.into_iter().unzip();

    let mut reducers = vec![ReducerProfile::default(); table.reducers()];
    for profiles in profiles {
        (reducers.iter_mut().zip(profiles)).for_each(|(sum, part)| sum.add(part));
    }
    let pieces = pieces.into_iter().flatten().collect();
    for (id, seconds) in stitch(table, pieces, store, reducer, deliver)? {
        reducers[id.index()].cpu_seconds += seconds;
    }
    Ok(Report {
        reducers,
        statistics: Statistics::sum(statistics),
    })
}

/// Runs one reduce task on its blocks, which may come in any order.
pub fn reduce_task<R: Reducer>(
    table: &PartitionTable,
    id: ReducerId,
    blocks: Vec<Block>,
    store: &Arc<Store>,
    reducer: &mut R,
    deliver: impl Fn(SegmentId, Segment) -> Result<(), R::Error>,
) -> Result<Reduced, R::Error> {
    let mut worker = Worker::new(table, reducer, store, table.reducers());
    let mut profile = ReducerProfile::default();
    by_segment(table, blocks)
        .into_iter()
        .filter(|(segment, _)| table.segments()[segment.index()].reducer == id)
        .try_for_each(|segment| worker.run(segment, &mut profile, &deliver))?;
    let (statistics, pieces) = worker.finish()?;
    Ok(Reduced {
        profile,
        statistics,
        pieces,
    })
}

/// Runs the second step on the pieces of all split keys, and says which reducer each took how long for.
pub fn stitch<R: Reducer>(
    table: &PartitionTable,
    mut pieces: Vec<Piece>,
    store: &Arc<Store>,
    reducer: impl Fn() -> Result<R, R::Error> + Sync,
    deliver: impl Fn(SegmentId, Segment) -> Result<(), R::Error> + Sync,
) -> Result<Vec<(ReducerId, f64)>, R::Error> {
    pieces.sort_by_key(|piece| piece.segment);
    let keys = pieces
        .chunk_by(|left, right| table.split_key(left.segment) == table.split_key(right.segment));
    let tasks = keys.flat_map(|pieces| (0..pieces.len()).map(move |index| (pieces, index)));
    let tasks = Vec::from_iter(tasks);
    let next = AtomicUsize::new(0);
    let work = |_| {
        let mut reducer = reducer()?;
        let mut out = SegmentWriter::new(store);
        let mut times = Vec::new();
        while let Some(&(pieces, index)) = tasks.get(next.fetch_add(1, Relaxed)) {
            let started = thread_seconds();
            let segment = pieces[index].segment;
            let key = table.split_key(segment).unwrap_or_default();
            reducer.stitch(key, pieces, index, &mut out)?;
            let owner = table.segments()[segment.index()].reducer;
            times.push((owner, thread_seconds() - started));
            deliver(segment, out.finish()?)?;
        }
        reducer.finish().map(|()| times)
    };
    let workers = 0..tasks.len().min(threads(table));
    let times = workers.into_par_iter().with_max_len(1).map(work);
    Ok(times.collect::<Result<Vec<_>, _>>()?.concat())
}

/// How many threads may reduce at once.
fn threads(table: &PartitionTable) -> usize {
    match table.effort() {
        Effort::Quick => crate::busy_threads(),
        Effort::Thorough => rayon::current_num_threads(),
    }
}

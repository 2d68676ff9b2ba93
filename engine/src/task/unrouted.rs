//! The records that map tasks have left [unrouted](super::MapOutput::Unrouted): routes them, or combines them further.

use super::{JobCode, MapOutput};
use crate::Error;
use crate::aggregate::Aggregator;
use crate::context::TaskContext;
use crate::groups::KeyTable;
use crate::record::tag;
use mrql_compiler::logical::Body;
use mrql_compiler::plan::WorkKind;
use mrql_runtime::partition::hash;
use mrql_runtime::shuffle::unrouted_records;
use mrql_runtime::{Block, Emitter, PartitionTable, Record, Sorter, Stored};
use mrql_values::Arena;

/// A sample takes at least so many bytes from each chunk that it looks at.
const LEAST_SAMPLED_BYTES: usize = 1 << 10;

impl JobCode<'_> {
    /// Whether its maps combine rows.
    pub(crate) fn combines(&self) -> bool {
        self.job
            .shuffle
            .as_ref()
            .is_some_and(|shuffle| shuffle.work.combines)
    }

    fn emit(
        &self,
        branch: usize,
        (record, spread): (Record<'_>, u64),
        emitter: &mut Emitter<'_>,
    ) -> Result<(), Error> {
        Ok(match self.job.branches[branch].side {
            0 => emitter.emit(record, || spread),
            _ => emitter.emit_to_every_piece(record),
        }?)
    }

    /// The blocks of a map task of `branch` that has made the records in `chunks`.
    pub(crate) fn route(
        &self,
        branch: usize,
        chunks: impl Iterator<Item = Stored>,
        table: &PartitionTable,
        context: TaskContext<'_>,
    ) -> Result<Vec<Block>, Error> {
        let mut emitter = Emitter::new(table, context.store);
        for chunk in chunks {
            unrouted_records(&chunk.load()?)
                .try_for_each(|record| self.emit(branch, record, &mut emitter))?;
        }
        // With no key there is a group even for no row, which a task that has had none sees to.
        let mut blocks = self
            .map_task(branch, MapOutput::Shuffle(table), context)
            .finish()?;
        blocks.extend(emitter.finish()?);
        Ok(blocks)
    }

    /// The blocks of a sample of about `fraction` of the records in `chunks`.
    pub(crate) fn sample_unrouted(
        &self,
        branch: usize,
        chunks: &[Stored],
        fraction: f64,
        context: TaskContext<'_>,
    ) -> Result<Vec<Block>, Error> {
        let (mut emitter, mut owed) = (Emitter::sampling(context.store), 0.0);
        for (number, chunk) in (1..).zip(chunks) {
            owed += chunk.size() as f64 * fraction;
            if owed < LEAST_SAMPLED_BYTES.min(chunk.size()) as f64 && number < chunks.len() {
                continue;
            }
            let bytes = chunk.load()?;
            let mut records = unrouted_records(&bytes);
            while let Some(record) = records.next().filter(|_| owed > 0.0) {
                owed -= record.0.size() as f64;
                self.emit(branch, record, &mut emitter)?;
            }
        }
        Ok(emitter.finish()?)
    }

    /// Chunks that give the same result as `chunks`, and are smaller if several of those have one group.
    pub(crate) fn recombine(
        &self,
        chunks: Vec<Stored>,
        context: TaskContext<'_>,
    ) -> Result<Vec<Stored>, Error> {
        if !self.combines() {
            return Ok(chunks);
        }
        let mut emitter = Emitter::unrouted(context.store);
        match (&self.aggregates, &self.work().kind) {
            (Some(code), _) => merge_states(
                chunks,
                Aggregator::new(code, context),
                &mut emitter,
                context,
            )?,
            (
                _,
                WorkKind::Ordered {
                    body: Body::Take(rows),
                    ..
                },
            ) => keep_first(chunks, *rows, &mut emitter, context)?,
            _ => return Ok(chunks),
        }
        Ok(emitter
            .finish()?
            .into_iter()
            .map(|block| block.bytes)
            .collect())
    }
}

fn merge_states(
    chunks: Vec<Stored>,
    mut aggregator: Aggregator<'_>,
    emitter: &mut Emitter<'_>,
    context: TaskContext<'_>,
) -> Result<(), Error> {
    let (mut keys, mut groups, mut scratch, mut count) =
        (KeyTable::new(), Vec::new(), Vec::new(), 0_u64);
    let mut chunks = chunks.into_iter().peekable();
    while let Some(chunk) = chunks.next() {
        let (bytes, mut states) = (chunk.into_bytes()?, Vec::new());
        for (record, spread) in unrouted_records(&bytes) {
            match record.value()[0] {
                tag::ROW => emitter.emit(record, || spread)?,
                tag::SEED => {}
                _ => states.push(record),
            }
        }
        for states in states.chunks(mrql_values::Batch::ROWS) {
            keys.intern(states.len(), |at| states[at].key(), &mut groups);
            aggregator.grow(keys.len());
            aggregator.merge(
                groups.iter().copied().zip(states.iter().map(Record::value)),
                &Arena::new(),
            )?;
        }
        if chunks.peek().is_none() || keys.bytes() + aggregator.bytes() > context.table_bytes() {
            aggregator.drain(&mut |group, value, spread| {
                count += 1;
                let record = Record::join(keys.key(group), &[], value, &mut scratch);
                Ok(emitter.emit(record, || {
                    spread.unwrap_or_else(|| hash(&count.to_le_bytes()))
                })?)
            })?;
            keys.clear();
        }
    }
    Ok(())
}

/// Keeps the first `wanted` records of each key.
fn keep_first(
    chunks: Vec<Stored>,
    wanted: u64,
    emitter: &mut Emitter<'_>,
    context: TaskContext<'_>,
) -> Result<(), Error> {
    let mut sorter = Sorter::new(context.store, context.table_bytes());
    for chunk in chunks {
        unrouted_records(&chunk.load()?).try_for_each(|(record, _)| sorter.add(record))?;
    }
    let (sorted, mut rank) = (sorter.finish()?, 0);
    let mut cursor = sorted.cursor();
    while let Some(records) = cursor.next_batch()? {
        for record in records {
            rank = if record.starts_group { 1 } else { rank + 1 };
            if rank <= wanted {
                emitter.emit(record, || hash(record.order()))?;
            }
        }
    }
    Ok(())
}

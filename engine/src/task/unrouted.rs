//! The rows that map tasks have left [unrouted](super::MapOutput::Unrouted): routes them, or combines them further.

use super::JobCode;
use super::input::workers;
use crate::context::TaskContext;
use crate::map::{Expectation, HashAggregate, Mapper, TopN};
use crate::{Error, lock};
use mrql_compiler::logical::Body;
use mrql_compiler::plan::WorkKind;
use mrql_runtime::{Block, BlockReader, Emitter, Stored, Visit};
use mrql_values::{Arena, Batch};
use rayon::prelude::*;
use std::sync::Mutex;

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

    /// The blocks of the map tasks of `branch` that have made the rows in `chunks`, each through an `emitter`.
    pub(crate) fn route<'t>(
        &self,
        branch: usize,
        chunks: Vec<Stored>,
        emitter: impl Fn() -> Emitter<'t> + Sync,
    ) -> Result<Vec<Block>, Error> {
        let workers = workers(Some(chunks.iter().map(|chunk| chunk.size() as u64).sum()));
        let chunks = Mutex::new(chunks.into_iter());
        let route = |_| {
            let side = self.job.branches[branch].side;
            let mut writer = self.writer(side, emitter());
            for chunk in std::iter::from_fn(|| lock(&chunks).next()) {
                writer.emitter.emit_block(&chunk.load()?)?;
            }
            // With no key there is a group even for no row, which a writer that has had none sees to.
            writer.blocks()
        };
        let blocks = (0..workers).into_par_iter().with_max_len(1).map(route);
        let blocks: Vec<_> = blocks.collect::<Result<_, _>>()?;
        Ok(blocks.into_iter().flatten().collect())
    }

    /// The blocks of a sample of about `fraction` of the rows in `chunks`.
    pub(crate) fn sample_unrouted(
        &self,
        chunks: &[Stored],
        fraction: f64,
        context: TaskContext<'_>,
    ) -> Result<Vec<Block>, Error> {
        let (mut emitter, mut owed) = (self.unrouted(context), 0.0);
        let mut reader = BlockReader::new(&self.shape);
        for (number, chunk) in (1..).zip(chunks) {
            owed += chunk.size() as f64 * fraction;
            if owed <= 0.0
                || owed < LEAST_SAMPLED_BYTES.min(chunk.size()) as f64 && number < chunks.len()
            {
                continue;
            }
            let rows = reader.read(&chunk.load()?);
            let row_bytes = chunk.size() as f64 / rows.count() as f64;
            let taken = ((owed / row_bytes).ceil() as usize).min(rows.count());
            owed -= taken as f64 * row_bytes;
            emitter.emit_again(rows.slice(0..taken))?;
        }
        Ok(emitter.finish()?)
    }

    /// Chunks that give the same result as `chunks`, and are smaller if several of those have one group.
    pub(crate) fn recombine(
        &self,
        chunks: Vec<Stored>,
        context: TaskContext<'_>,
    ) -> Result<Vec<Stored>, Error> {
        let (writer, unknown) = (
            self.writer(0, self.unrouted(context)),
            Expectation::default(),
        );
        let table = self.group_table(unknown, context);
        let blocks = match (&self.aggregates, &self.work().kind) {
            (Some(code), _) => {
                let mut combiner = HashAggregate::new(code, table, unknown, writer, context);
                self.each_batch(chunks, &mut |rows, arena| combiner.recombine(rows, arena))?;
                Box::new(combiner).finish()
            }
            (
                _,
                WorkKind::Ordered {
                    body: Body::Take(rows),
                    ..
                },
            ) => {
                let all = Vec::from_iter(0..writer.layout.columns().len());
                let mut combiner = TopN::new(*rows, table, writer, context);
                self.each_batch(chunks, &mut |rows, arena| {
                    combiner.push(rows.columns(&all, arena), arena)
                })?;
                Box::new(combiner).finish()
            }
            _ => return Ok(chunks),
        };
        Ok(blocks?.into_iter().map(|block| block.bytes).collect())
    }

    fn each_batch(&self, chunks: Vec<Stored>, visit: &mut Visit<'_, Error>) -> Result<(), Error> {
        let (mut reader, mut arena) = (BlockReader::new(&self.shape), Arena::new());
        for chunk in chunks {
            for rows in reader.read(&chunk.into_bytes()?).chunks(Batch::ROWS) {
                visit(rows, &arena)?;
                arena.reset();
            }
        }
        Ok(())
    }
}

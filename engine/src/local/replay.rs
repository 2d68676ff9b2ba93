//! The output of maps that ran before their job had a partition table: through the cache, or inside the last reduce.

use super::{Started, Turn};
use crate::{Error, lock};
use mrql_runtime::{Emitter, InOrder, SegmentWriter, Stored};
use mrql_values::{Arena, columnar};
use rayon::prelude::*;

impl<'a> Turn<'a> {
    /// Hands on the output that has been gathered for one branch of `job`.
    pub(super) fn replay(&self, job: &mut Started<'a>, branch: usize) -> Result<(), Error> {
        let chunks = job.gathered.remove(&branch).unwrap_or_default();
        let Some(partitioning) = &job.partitioning else {
            return self.write_rows(job, chunks);
        };
        let emitter = || Emitter::new(&partitioning.table, self.store);
        let blocks = job.code.route(branch, chunks, emitter)?;
        job.blocks.extend(blocks);
        Ok(())
    }

    fn write_rows(&self, job: &Started<'a>, chunks: Vec<Stored>) -> Result<(), Error> {
        let order = InOrder::new(|segment| lock(&job.collector).take(segment).map(drop));
        (0..)
            .zip(chunks)
            .par_bridge()
            .try_for_each(|(number, chunk)| {
                let (mut out, mut arena) = (SegmentWriter::new(self.store), Arena::new());
                for batch in columnar::batches(&chunk.load()?) {
                    out.append(|bytes| (job.encode)(&batch.decode(&arena), bytes))?;
                    arena.reset();
                }
                order.add(number, out.finish()?)
            })
    }
}

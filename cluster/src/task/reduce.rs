//! A reduce task, and a task of the second step that joins the pieces of split keys.

use super::{Exchange, OutputFile, StageContext, exchange, lock};
use crate::message::{Report, StoredPiece};
use crate::{failed, files};
use mrql_engine::Error;
use mrql_engine::{Encode, JoinTables};
use mrql_runtime::partition::{ReducerId, SegmentId};
use mrql_runtime::statistics::Load;
use mrql_runtime::{PartitionTable, Reducer, Segment, SegmentWriter, shuffle, thread_seconds};
use mrql_values::columnar;
use std::slice;
use std::sync::{Arc, Mutex};

impl StageContext<'_> {
    /// The partition table of a job, and the tables of the hash joins after its shuffle.
    fn tables(&self, job: usize) -> Result<(&PartitionTable, JoinTables), Error> {
        let staged = &self.stage.jobs[job];
        let table = staged
            .table
            .as_ref()
            .ok_or_else(|| failed("a job with no shuffle has no reducers"))?;
        Ok((
            table,
            self.join_tables(job, staged.job.shuffle.iter().map(|shuffle| &shuffle.after))?,
        ))
    }

    /// Runs the reducer that has this `number` in the engine.
    pub(super) fn reduce(
        &self,
        number: usize,
        exchange: &dyn Exchange,
        file: &OutputFile<'_>,
        report: &mut Report,
    ) -> Result<(), Error> {
        let owner = self
            .stage
            .reducers()
            .enumerate()
            .find(|(_, reducers)| reducers.contains(&number));
        let (job, reducers) =
            owner.ok_or_else(|| failed(format!("the stage has no reducer {number}")))?;
        let id = ReducerId((number - reducers.start) as u32);
        let blocks = exchange::receive_all(number, exchange, &self.store)?;
        report.shuffled_bytes = exchange.shuffled_bytes()?;
        let ((table, join_tables), encode): (_, Encode) =
            (self.tables(job)?, Arc::new(columnar::write));
        let mut reducer = self.code[job].reducer(&encode, self.context(&join_tables, 1));
        let segments = Mutex::new(Vec::new());
        let deliver = |id, segment| {
            file.keep(segment)
                .map(|extent| lock(&segments).push((id, extent)))
        };
        let done = shuffle::reduce_task(table, id, blocks, &self.store, &mut reducer, deliver)?;
        for piece in done.pieces {
            let mut summary = file.start();
            file.extend(&mut summary, &piece.summary)?;
            report.pieces.push(StoredPiece {
                segment: piece.segment,
                summary,
                records: file.keep(piece.records)?,
            });
        }
        report.segments = std::mem::take(&mut lock(&segments));
        report.received = Load {
            rows: done.profile.rows,
            bytes: done.profile.bytes,
        };
        report.segment_counts = [done.profile.segments, done.profile.second_passes];
        (report.cpu_seconds, report.statistics) = (done.profile.cpu_seconds, done.statistics);
        Ok(())
    }

    pub(super) fn stitch(
        &self,
        job: usize,
        pieces: &[StoredPiece],
        own: &[SegmentId],
        file: &OutputFile<'_>,
        report: &mut Report,
    ) -> Result<(), Error> {
        let ((table, join_tables), encode): (_, Encode) =
            (self.tables(job)?, Arc::new(columnar::write));
        let started = thread_seconds();
        for pieces in pieces
            .chunk_by(|left, right| table.split_key(left.segment) == table.split_key(right.segment))
        {
            let pieces = pieces
                .iter()
                .map(|piece| self.fetch(piece))
                .collect::<Result<Vec<_>, _>>()?;
            for (index, piece) in pieces
                .iter()
                .enumerate()
                .filter(|(_, piece)| own.contains(&piece.segment))
            {
                let (key, mut out) = (
                    table.split_key(piece.segment).unwrap_or_default(),
                    SegmentWriter::new(&self.store),
                );
                let mut reducer = self.code[job].reducer(&encode, self.context(&join_tables, 1));
                reducer.stitch(key, &pieces, index, &mut out)?;
                report
                    .segments
                    .push((piece.segment, file.keep(out.finish()?)?));
            }
        }
        report.cpu_seconds = thread_seconds() - started;
        Ok(())
    }

    /// A piece with its summary. Its records are read only if they are needed.
    fn fetch(&self, piece: &StoredPiece) -> Result<mrql_runtime::Piece, Error> {
        let chunks = |extent| files::chunks(slice::from_ref(extent), self.link, &self.store);
        let summary = chunks(&piece.summary)
            .pop()
            .map(|chunk| chunk.into_bytes())
            .transpose()?
            .unwrap_or_default();
        Ok(mrql_runtime::Piece {
            segment: piece.segment,
            summary,
            records: Segment {
                chunks: chunks(&piece.records),
            },
        })
    }
}

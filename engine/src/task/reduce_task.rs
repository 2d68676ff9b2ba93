//! A reduce task: one thread's way from the groups of a shuffle to its job's output, or into the next job.

use super::JobCode;
use crate::Error;
use crate::context::TaskContext;
use crate::map::Mapper;
use crate::pipeline::Pipeline;
use crate::reduce::{
    AggregateReducer, Destination, JoinReducer, OrderedReducer, PatternReducer, ReduceOutput,
};
use crate::sink::Encode;
use mrql_compiler::logical::Body;
use mrql_compiler::plan::WorkKind;
use mrql_runtime::partition::SegmentId;
use mrql_runtime::{Block, GroupOrder, Groups, Piece, Reducer, SegmentWriter};
use mrql_values::warnings::WarningLog;
use mrql_values::{Arena, Batch};
use std::sync::Mutex;

impl JobCode<'_> {
    /// The reducer of one task, whose rows `encode` writes.
    pub fn reducer<'c>(&'c self, encode: &'c Encode, context: TaskContext<'c>) -> ReduceTask<'c> {
        self.reducer_into(Destination::Segments(encode), context)
    }

    /// The same for one whose rows go straight into the combiner of the `next` job. That leaves its `blocks`
    /// [unrouted](super::MapOutput::Unrouted).
    pub(crate) fn feeding_reducer<'c>(
        &'c self,
        next: &'c JobCode<'_>,
        blocks: &'c Mutex<Vec<Block>>,
        context: TaskContext<'c>,
    ) -> ReduceTask<'c> {
        let context = TaskContext {
            sharers: 2,
            ..context
        };
        let combiner = Box::new(FedCombiner {
            pipeline: Pipeline::new(&next.pipelines[0], context),
            mapper: next.shuffle_mapper(0, next.unrouted(context), next.expectation(0), context),
        });
        let destination = Destination::NextJob {
            combiner: Some(combiner),
            blocks,
        };
        self.reducer_into(destination, context)
    }

    fn reducer_into<'c>(
        &'c self,
        destination: Destination<'c>,
        context: TaskContext<'c>,
    ) -> ReduceTask<'c> {
        let work = self.work();
        let output = ReduceOutput {
            pipeline: Pipeline::new(&self.pipelines[self.job.branches.len()], context),
            destination,
        };
        let inner: Box<dyn Reducer<Error = Error>> = match &work.kind {
            WorkKind::Join { kind, matching, .. } => Box::new(JoinReducer::new(
                (work, &self.shape),
                (*kind, matching.as_ref().map_or(&[], |it| &it.bounds)),
                self.matcher.as_ref(),
                output,
                context,
            )),
            WorkKind::Ordered {
                body: Body::Match(pattern),
                carried,
            } => Box::new(PatternReducer::new(
                (work, &self.shape),
                pattern,
                carried,
                output,
                context,
            )),
            WorkKind::Ordered { body, carried } => Box::new(OrderedReducer::new(
                (work, &self.shape),
                body,
                carried,
                &self.windows,
                output,
                context,
            )),
            WorkKind::Aggregate(_) => Box::new(AggregateReducer::new(
                (work, &self.shape),
                self.aggregates.as_ref().expect("aggregates have code"),
                output,
                context,
            )),
        };
        ReduceTask {
            warnings: &self.warnings,
            inner,
        }
    }
}

/// The map of a job whose only branch has no steps. Its pipeline picks the columns, and counts the rows.
struct FedCombiner<'c> {
    pipeline: Pipeline<'c>,
    mapper: Box<dyn Mapper + 'c>,
}

impl Mapper for FedCombiner<'_> {
    fn begin(&mut self, part: u64) {
        self.mapper.begin(part);
    }

    fn push<'a>(&mut self, rows: Batch<'a>, arena: &'a Arena) -> Result<(), Error> {
        (self.pipeline).push(rows, arena, &mut |rows, arena| {
            self.mapper.push(rows, arena)
        })
    }

    fn finish(self: Box<Self>) -> Result<Vec<Block>, Error> {
        self.mapper.finish()
    }
}

/// The reducer of any kind of shuffle, which keeps its warnings by segment.
pub struct ReduceTask<'c> {
    warnings: &'c WarningLog,
    inner: Box<dyn Reducer<Error = Error> + 'c>,
}

impl Reducer for ReduceTask<'_> {
    type Error = Error;

    fn reduce(&mut self, groups: &mut Groups, out: &mut SegmentWriter) -> Result<(), Error> {
        self.warnings
            .record(number(groups.segment), || self.inner.reduce(groups, out))
    }

    fn group_order(&self) -> GroupOrder {
        GroupOrder::Any
    }

    fn survey(&mut self, piece: &mut Groups) -> Result<Vec<u8>, Error> {
        self.warnings
            .record(number(piece.segment), || self.inner.survey(piece))
    }

    fn stitch(
        &mut self,
        key: &[u8],
        pieces: &[Piece],
        index: usize,
        out: &mut SegmentWriter,
    ) -> Result<(), Error> {
        self.warnings
            .record(number(Some(pieces[index].segment)), || {
                self.inner.stitch(key, pieces, index, out)
            })
    }

    fn finish(&mut self) -> Result<(), Error> {
        self.inner.finish()
    }
}

fn number(segment: Option<SegmentId>) -> u64 {
    segment.map_or(0, |segment| segment.0.into())
}

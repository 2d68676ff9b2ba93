//! The operators that need no shuffle, and the way of a batch through them.

mod code;
mod counts;
mod derive;
mod explode;
mod explode_text;
mod filter;
mod per_dictionary_value;
mod repeat;
mod scan_filter;
mod separate_calls;
mod stack;
mod thin;

pub use code::{Lowering, PipelineCode};
pub use derive::{Derive, DeriveCode};
pub use scan_filter::{ScanFilter, ScanFilterCode};

use crate::Error;
use crate::context::TaskContext;
use crate::hash_join::{JoinTable, Matcher, MatchingProbe, Probe};
use crate::{Receiver, lock};
use code::OperatorCode;
use explode::Explode;
use explode_text::ExplodeTextCode;
use filter::Filter;
use mrql_compiler::Library;
use mrql_compiler::expr::Column;
use mrql_compiler::plan::Measure;
use mrql_values::{Arena, Batch};
use repeat::Repeat;
use stack::Stack;
use std::time::Instant;
use thin::Thin;

/// One thread's operators for one flow.
pub struct Pipeline<'c> {
    code: &'c PipelineCode,
    library: &'c Library,
    operators: Vec<Operator<'c>>,
    measures: Vec<Measure>,
}

/// An operator that multiplies rows hands them on a batch at a time, each in the operator's own arena.
enum Operator<'c> {
    Filter(Filter<'c>, &'c [usize]),
    Derive(Derive<'c>, &'c [usize]),
    Explode(&'c Explode, Arena),
    ExplodeText(&'c ExplodeTextCode, Derive<'c>, Arena),
    HashJoin(&'c Probe, &'c JoinTable, Arena),
    MatchingJoin(Box<MatchingProbe<'c>>),
    Repeat(&'c Repeat, Arena),
    Stack(&'c Stack, Arena),
    Thin(&'c Thin),
}

impl<'c> Pipeline<'c> {
    pub fn new(code: &'c PipelineCode, context: TaskContext<'c>) -> Self {
        let operator = |operator: &'c OperatorCode| match operator {
            OperatorCode::Filter(code, kept) => {
                Operator::Filter(Filter::new(code, context.library), kept)
            }
            OperatorCode::Derive(code, kept) => {
                Operator::Derive(Derive::new(code, context.library), kept)
            }
            OperatorCode::Explode(explode) => Operator::Explode(explode, Arena::new()),
            OperatorCode::ExplodeText(code) => Operator::ExplodeText(
                code,
                Derive::new(&code.derive, context.library),
                Arena::new(),
            ),
            OperatorCode::HashJoin(probe) => {
                Operator::HashJoin(probe, &context.join_tables[&probe.job], Arena::new())
            }
            OperatorCode::MatchingJoin(probe, code) => {
                let (table, matcher) = (
                    &context.join_tables[&probe.job],
                    Matcher::new(code, context.library),
                );
                Operator::MatchingJoin(Box::new(MatchingProbe {
                    probe,
                    table,
                    matcher,
                    own: Arena::new(),
                }))
            }
            OperatorCode::Repeat(repeat) => Operator::Repeat(repeat, Arena::new()),
            OperatorCode::Stack(stack) => Operator::Stack(stack, Arena::new()),
            OperatorCode::Thin(thin) => Operator::Thin(thin),
        };
        let measures = vec![Measure::default(); lock(&code.measures).len()];
        Self {
            code,
            library: context.library,
            operators: code.operators.iter().map(operator).collect(),
            measures,
        }
    }

    /// Whether it uses this one of its inputs.
    pub fn reads(&self, input: &Column) -> bool {
        self.code.used.contains(input)
    }

    /// Gives `receiver` the flow's outputs for `batch`, in batches that are never empty.
    pub fn push<'a>(
        &mut self,
        batch: Batch<'a>,
        arena: &'a Arena,
        receiver: &mut Receiver<'_>,
    ) -> Result<(), Error> {
        let (outputs, library) = (&self.code.outputs, self.library);
        library.check_cancellation()?;
        push(
            &mut self.operators,
            &mut self.measures,
            self.code.is_timed.then(Instant::now),
            batch,
            arena,
            &mut |batch, arena| {
                library.check_cancellation()?;
                receiver(batch.project(outputs, arena), arena)
            },
        )
    }
}

impl Drop for Pipeline<'_> {
    fn drop(&mut self) {
        for (total, own) in lock(&self.code.measures).iter_mut().zip(&self.measures) {
            *total = Measure {
                rows: total.rows + own.rows,
                seconds: total.seconds + own.seconds,
            };
        }
    }
}

/// `started` is the time of the call, if times are measured.
fn push<'a>(
    operators: &mut [Operator<'_>],
    measures: &mut [Measure],
    started: Option<Instant>,
    batch: Batch<'a>,
    arena: &'a Arena,
    end: &mut Receiver<'_>,
) -> Result<(), Error> {
    if batch.rows() == 0 {
        return Ok(());
    }
    let (measure, measures) = measures
        .split_first_mut()
        .expect("there is one for the end");
    let now = || started.map(|_| Instant::now());
    match operators.split_first_mut() {
        None => end(batch, arena)?,
        Some((Operator::Filter(filter, kept), rest)) => {
            let selection = filter.select(batch, arena)?;
            push(
                rest,
                measures,
                now(),
                batch.project(kept, arena).select(selection, arena),
                arena,
                end,
            )?;
        }
        Some((Operator::Derive(derive, kept), rest)) => {
            let made = derive.run(batch, arena)?;
            push(
                rest,
                measures,
                now(),
                batch.project(kept, arena).with_columns(made, arena),
                arena,
                end,
            )?;
        }
        Some((Operator::Explode(explode, own), rest)) => {
            explode.run(batch, 0, arena, own, &mut |batch, arena| {
                push(rest, measures, now(), batch, arena, end)
            })?;
        }
        Some((Operator::ExplodeText(code, derive, own), rest)) => {
            code.run(derive, batch, arena, own, &mut |batch, arena| {
                push(rest, measures, now(), batch, arena, end)
            })?;
        }
        Some((Operator::Repeat(repeat, own), rest)) => {
            repeat.run(batch, arena, own, &mut |batch, arena| {
                push(rest, measures, now(), batch, arena, end)
            })?;
        }
        Some((Operator::Stack(stack, own), rest)) => {
            stack.run(batch, arena, own, &mut |batch, arena| {
                push(rest, measures, now(), batch, arena, end)
            })?;
        }
        Some((Operator::Thin(thin), rest)) => {
            push(rest, measures, now(), thin.run(batch, arena), arena, end)?;
        }
        Some((Operator::MatchingJoin(probe), rest)) => {
            probe.run(batch, arena, &mut |batch, arena| {
                push(rest, measures, now(), batch, arena, end)
            })?;
        }
        Some((Operator::HashJoin(probe, table, own), rest)) => {
            probe.run(table, batch, arena, own, &mut |batch, arena| {
                push(rest, measures, now(), batch, arena, end)
            })?;
        }
    }
    measure.rows += batch.rows() as u64;
    measure.seconds += started.map_or(0.0, |started| started.elapsed().as_secs_f64());
    Ok(())
}

//! The accumulator of each aggregate whose state is more than a few values.

use super::accumulator::Accumulator;
use super::collect::Collect;
use super::distinct::Visits;
use super::quantile::ExactQuantile;
use super::sketches::{Distinct, Quantile, Sketches};
use mrql_compiler::logical::{Aggregate, AggregateFunction};

/// The accumulator of `aggregate`, unless it is compiled.
pub fn accumulator(aggregate: &Aggregate) -> Option<Box<dyn Accumulator>> {
    let kind = aggregate.output.ty.kind();
    Some(match aggregate.function {
        AggregateFunction::Compiled(_) => return None,
        AggregateFunction::CountDistinct => Box::new(Visits::new(None)),
        AggregateFunction::Sessions { gap } => Box::new(Visits::new(Some(gap))),
        AggregateFunction::Quantile(q) => Box::new(ExactQuantile::new(q, kind)),
        AggregateFunction::ApproxDistinct => Box::new(Sketches::new(Distinct::default(), kind)),
        AggregateFunction::ApproxQuantile(q) => {
            Box::new(Sketches::new(Quantile { sketch: Default::default(), q, kind }, kind))
        }
        AggregateFunction::Collect => Box::new(Collect::new(&aggregate.text)),
    })
}

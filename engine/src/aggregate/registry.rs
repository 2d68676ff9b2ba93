//! The accumulator of each aggregate whose state is more than a few values.

use super::accumulator::Accumulator;
use super::collect::Collect;
use super::distinct::DistinctNumbers;
use super::library::LibraryAggregate;
use super::mode::Frequencies;
use super::order_statistics::interpolated_kind;
use super::quantile::{ExactQuantile, Statistics};
use super::sessions::SessionCount;
use mrql_compiler::Library;
use mrql_compiler::logical::{Aggregate, AggregateFunction};
use mrql_values::Kind;

fn fraction(aggregate: &Aggregate) -> Option<f64> {
    if let AggregateFunction::Quantile(q) = aggregate.function {
        Some(q)
    } else {
        None
    }
}

/// Whether one accumulator gives the results of both.
pub fn share_accumulator(one: &Aggregate, other: &Aggregate) -> bool {
    fraction(one).and(fraction(other)).is_some() && one.arguments == other.arguments
}

/// The accumulator of some aggregates that share one, unless they are compiled.
pub fn accumulator(aggregates: &[&Aggregate], library: &Library) -> Option<Box<dyn Accumulator>> {
    let Aggregate {
        output,
        text,
        function,
        arguments,
    } = aggregates[0];
    Some(match (function, &arguments[..]) {
        (AggregateFunction::Compiled(_), _) => return None,
        (AggregateFunction::CountDistinct, [only])
            if !only.ty.kind().borrows() && only.ty.kind() != Kind::Null =>
        {
            Box::new(DistinctNumbers::new(only.ty.kind()))
        }
        (AggregateFunction::CountDistinct, _) => Box::new(SessionCount::new(None, arguments)),
        (AggregateFunction::Sessions { gap }, _) => {
            Box::new(SessionCount::new(Some(*gap), &arguments[1..]))
        }
        (AggregateFunction::Quantile(_), _) => Box::new(ExactQuantile::new(
            Statistics::Quantiles(aggregates.iter().filter_map(|it| fraction(it)).collect()),
            interpolated_kind(aggregates[0]),
        )),
        (AggregateFunction::Mad, _) => {
            Box::new(ExactQuantile::new(Statistics::Mad, output.ty.kind()))
        }
        (
            AggregateFunction::Mode
            | AggregateFunction::Top(_)
            | AggregateFunction::CollectDistinct,
            _,
        ) => Box::new(Frequencies::new(aggregates[0])),
        (AggregateFunction::Collect, _) => Box::new(Collect::new(text)),
        (AggregateFunction::Library { call, .. }, _) => Box::new(LibraryAggregate::new(
            library.aggregate_state(call),
            output.ty.kind(),
        )),
    })
}

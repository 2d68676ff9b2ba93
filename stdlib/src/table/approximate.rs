//! The states of the `approx_` aggregates.

use crate::sketch::{DistinctSketch, QuantileSketch};
use crate::{AggregateState, Argument};
use mrql_values::{Arena, Constant, Kind, Value, row};
use std::cell::RefCell;

/// Another seed would give other estimates.
const SEED: u64 = 0x6d72_716c;
const WRITTEN: &str = "a state of the same call has written it";

pub fn distinct(_: &[Argument]) -> Box<dyn AggregateState> {
    Box::new(Distinct(DistinctSketch::default()))
}

pub fn quantile(arguments: &[Argument]) -> Box<dyn AggregateState> {
    let q = if let Some(Constant::Float(q)) = arguments[1].constant {
        q
    } else {
        0.5
    };
    Box::new(Quantile {
        sketch: QuantileSketch::default(),
        q,
        duration: arguments[0]
            .ty
            .is_duration()
            .then(|| arguments[0].ty.kind()),
    })
}

struct Distinct(DistinctSketch);

impl AggregateState for Distinct {
    fn empty(&self) -> Box<dyn AggregateState> {
        distinct(&[])
    }

    fn add(&mut self, arguments: &[Value<'_>]) {
        thread_local!(static ENCODED: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) });
        if !matches!(arguments, [only] if only.is_null()) {
            ENCODED.with_borrow_mut(|encoded| {
                encoded.clear();
                row::write_all(arguments.iter().copied(), encoded);
                self.0
                    .add(xxhash_rust::xxh3::xxh3_64_with_seed(encoded, SEED));
            });
        }
    }

    fn write(&self, out: &mut Vec<u8>) {
        self.0.write(out);
    }

    fn merge(&mut self, written: &[u8]) {
        self.0.merge(&DistinctSketch::read(written).expect(WRITTEN));
    }

    fn result<'a>(&self, _: &'a Arena) -> Value<'a> {
        Value::int(self.0.estimate() as i64)
    }

    fn heap_bytes(&self) -> usize {
        self.0.heap_bytes()
    }
}

struct Quantile {
    sketch: QuantileSketch,
    q: f64,
    /// The kind of the values, if they are durations.
    duration: Option<Kind>,
}

impl AggregateState for Quantile {
    fn empty(&self) -> Box<dyn AggregateState> {
        Box::new(Self {
            sketch: QuantileSketch::default(),
            ..*self
        })
    }

    fn add(&mut self, arguments: &[Value<'_>]) {
        match arguments[0] {
            value if value.is_null() => {}
            value if self.duration.is_some() => self.sketch.add(value.as_int() as f64),
            value => self.sketch.add(value.to_float()),
        }
    }

    fn write(&self, out: &mut Vec<u8>) {
        self.sketch.write(out);
    }

    fn merge(&mut self, written: &[u8]) {
        self.sketch
            .merge(&QuantileSketch::read(written).expect(WRITTEN));
    }

    fn result<'a>(&self, _: &'a Arena) -> Value<'a> {
        let value = |it: f64| match self.duration {
            Some(kind) => Value::from_word(kind, it.round() as i64 as u64),
            None => Value::float(it),
        };
        self.sketch.quantile(self.q).map_or(Value::NULL, value)
    }

    fn heap_bytes(&self) -> usize {
        self.sketch.heap_bytes()
    }
}

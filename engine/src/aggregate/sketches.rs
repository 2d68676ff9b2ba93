//! The `approx_` aggregates: a small sketch for each group.

use super::accumulator::{Accumulator, Pieces};
use mrql_compiler::Error;
use mrql_runtime::partition::hash;
use mrql_stdlib::sketch::{DistinctSketch, QuantileSketch};
use mrql_values::{Arena, Array, Batch, Kind, Value, row};

const WRITTEN: &str = "a piece is a sketch that was written";

/// The state of one group.
pub trait Sketch: Clone {
    fn add(&mut self, arguments: Batch<'_>, at: usize, scratch: &mut Vec<u8>);
    fn merge(&mut self, piece: &[u8]);
    fn write(&self, out: &mut Vec<u8>);
    fn result(&self) -> Value<'static>;
    fn heap_bytes(&self) -> usize;
}

#[derive(Clone, Default)]
pub struct Distinct(DistinctSketch);

#[derive(Clone)]
pub struct Quantile {
    pub sketch: QuantileSketch,
    pub q: f64,
    pub kind: Kind,
}

impl Sketch for Distinct {
    fn add(&mut self, arguments: Batch<'_>, at: usize, scratch: &mut Vec<u8>) {
        if !matches!(arguments.columns(), [only] if only.is_null(at)) {
            scratch.clear();
            arguments.row(at).for_each(|value| row::write(value, scratch));
            self.0.add(hash(scratch));
        }
    }

    fn merge(&mut self, piece: &[u8]) {
        self.0.merge(&DistinctSketch::read(piece).expect(WRITTEN));
    }

    fn write(&self, out: &mut Vec<u8>) {
        self.0.write(out);
    }

    fn result(&self) -> Value<'static> {
        Value::int(self.0.estimate() as i64)
    }

    fn heap_bytes(&self) -> usize {
        self.0.heap_bytes()
    }
}

impl Sketch for Quantile {
    fn add(&mut self, arguments: Batch<'_>, at: usize, _: &mut Vec<u8>) {
        match arguments.columns()[0].get(at) {
            value if value.is_null() => {}
            value if self.kind == Kind::Float => self.sketch.add(value.as_float()),
            value => self.sketch.add(value.as_int() as f64),
        }
    }

    fn merge(&mut self, piece: &[u8]) {
        self.sketch.merge(&QuantileSketch::read(piece).expect(WRITTEN));
    }

    fn write(&self, out: &mut Vec<u8>) {
        self.sketch.write(out);
    }

    fn result(&self) -> Value<'static> {
        let value = |number: f64| {
            if self.kind == Kind::Float { Value::float(number) } else { Value::duration(number.round() as i64) }
        };
        self.sketch.quantile(self.q).map_or(Value::NULL, value)
    }

    fn heap_bytes(&self) -> usize {
        self.sketch.heap_bytes()
    }
}

pub struct Sketches<S> {
    empty: S,
    /// Of its results.
    kind: Kind,
    groups: Vec<S>,
    heap_bytes: usize,
}

impl<S: Sketch> Sketches<S> {
    pub fn new(empty: S, kind: Kind) -> Self {
        Self { empty, kind, groups: Vec::new(), heap_bytes: 0 }
    }

    fn change(&mut self, group: u32, change: impl FnOnce(&mut S)) {
        let sketch = &mut self.groups[group as usize];
        let before = sketch.heap_bytes();
        change(sketch);
        self.heap_bytes = (self.heap_bytes + sketch.heap_bytes()).saturating_sub(before);
    }

    fn take(&mut self) -> Vec<S> {
        self.heap_bytes = 0;
        std::mem::take(&mut self.groups)
    }
}

impl<S: Sketch> Accumulator for Sketches<S> {
    fn grow(&mut self, groups: usize) {
        self.groups.resize(groups, self.empty.clone());
    }

    fn add(&mut self, groups: &[u32], arguments: Batch<'_>) {
        let mut scratch = Vec::new();
        groups
            .iter()
            .enumerate()
            .for_each(|(at, group)| self.change(*group, |sketch| sketch.add(arguments, at, &mut scratch)));
    }

    fn merge(&mut self, group: u32, piece: &[u8]) {
        self.change(group, |sketch| sketch.merge(piece));
    }

    fn drain(&mut self, pieces: &mut Pieces<'_>) -> Result<(), Error> {
        let mut piece = Vec::new();
        (0..).zip(self.take()).try_for_each(|(group, sketch)| {
            piece.clear();
            sketch.write(&mut piece);
            pieces(group, &piece, None)
        })
    }

    fn results<'a>(&mut self, arena: &'a Arena) -> Result<Array<'a>, Error> {
        let sketches = self.take();
        Ok(Array::from_fn(self.kind, sketches.len(), arena, |group| sketches[group].result()))
    }

    fn bytes(&self) -> usize {
        self.heap_bytes + self.groups.capacity() * size_of::<S>()
    }
}

//! A sink that profiles rows in place of encoding them, so that all threads share the work and no row is kept.

use super::profile::ColumnProfile;
use mrql_compiler::{Target, Tuning};
use mrql_engine::Error;
use mrql_engine::{Encode, Sink};
use mrql_values::{Arena, Array, json};
use std::sync::mpsc::Sender;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// The counts of values get one part in so many of the budget, and a value takes about so many bytes there.
const PART_OF_BUDGET: usize = 4;
const COUNTED_VALUE_BYTES: usize = 300;
const LEAST_COUNTED_VALUES: usize = 64;
const MOST_COUNTED_VALUES: usize = 100_000;

/// A profile for each column, which those of the fields inside it follow.
type Profiles = Vec<ColumnProfile>;

struct Profiler {
    empty: Profiles,
    /// Those that no thread is adding to.
    idle: Mutex<Vec<Profiles>>,
}

impl Profiler {
    fn idle(&self) -> MutexGuard<'_, Vec<Profiles>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

struct Profiling(Arc<Profiler>, Sender<Profiles>);

/// A sink that sends the profiles of `result` once they are complete.
pub fn profiling(result: &Target, tuning: &Tuning, sender: Sender<Profiles>) -> Box<dyn Sink> {
    let mut described = Vec::new();
    for (name, ty) in &result.columns {
        described.push((vec![name.clone()], ty));
        if ty.fields().is_some() {
            let leaves = ty.leaves().into_iter();
            described.extend(leaves.map(|(keys, ty)| ([vec![name.clone()], keys].concat(), ty)));
        }
    }
    let share = tuning.memory / PART_OF_BUDGET / tuning.threads / described.len().max(1);
    let counted_values =
        (share / COUNTED_VALUE_BYTES).clamp(LEAST_COUNTED_VALUES, MOST_COUNTED_VALUES);
    let empty = described
        .into_iter()
        .map(|(path, ty)| ColumnProfile::new(path, ty, counted_values))
        .collect();
    Box::new(Profiling(
        Arc::new(Profiler {
            empty,
            idle: Mutex::default(),
        }),
        sender,
    ))
}

/// Adds `column` to the first of `profiles`, and the fields inside it to the others.
fn add(column: &Array<'_>, profiles: &mut [ColumnProfile]) {
    let (whole, fields) = profiles.split_first_mut().expect("each column has one");
    whole.add(column);
    if fields.is_empty() {
        return;
    }
    let arena = Arena::new();
    let mut leaves = Vec::new();
    for object in column.iter() {
        json::push_leaves(object, &whole.ty, &arena, &mut leaves);
    }
    let count = fields.len();
    for (place, field) in fields.iter_mut().enumerate() {
        let values = Vec::from_iter(leaves.iter().copied().skip(place).step_by(count));
        field.add(&Array::from_values(field.ty.kind(), &values, &arena));
    }
}

impl Sink for Profiling {
    fn encoder(&self) -> Encode {
        let profiler = self.0.clone();
        Arc::new(move |batch, _| {
            let mut profiles = profiler
                .idle()
                .pop()
                .unwrap_or_else(|| profiler.empty.clone());
            let columns = profiles.chunk_by_mut(|_, next| next.path.len() > 1);
            for (profiles, column) in columns.zip(batch.columns()) {
                add(column, profiles);
            }
            profiler.idle().push(profiles);
        })
    }

    fn is_stream(&self) -> bool {
        false
    }

    fn write(&mut self, _: &[u8]) -> Result<(), Error> {
        Ok(())
    }

    fn finish(self: Box<Self>) -> Result<(), Error> {
        let mut total = self.0.empty.clone();
        for profiles in self.0.idle().drain(..) {
            total
                .iter_mut()
                .zip(profiles)
                .for_each(|(total, profile)| total.merge(profile));
        }
        self.1.send(total).expect("the receiver outlives the run");
        Ok(())
    }
}

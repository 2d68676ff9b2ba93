//! The simplest job: it counts keys.

use mrql_runtime::{Emitter, Extras, Group, History, Job, JobOutcome, Rows, Shape};
use mrql_values::key::Direction;
use mrql_values::{Arena, Batch, Type, Value};
use std::path::Path;

#[derive(Default)]
struct Count(usize);

impl Group for Count {
    fn add<'a>(&mut self, rows: Rows<'a>, _: &'a Arena) {
        self.0 += rows.count();
    }

    fn finish(self, out: &mut Vec<u8>) {
        out.extend(self.0.to_le_bytes());
    }
}

/// A job with no history.
pub fn new_job(reducers: usize) -> Job {
    let shape = Shape {
        keys: vec![Type::Text],
        order: vec![(Type::Int, Direction::Ascending)],
        values: Vec::new(),
    };
    Job::new(shape, reducers)
}

/// A job that keeps its history in `folder`, and predicts from nothing else.
pub fn job(reducers: usize, folder: &Path) -> Job {
    Job {
        history: Some((History::new(folder), "counting".to_owned())),
        samples: false,
        ..new_job(reducers)
    }
}

/// Runs `job` with one row for each of `keys`. A row's order key is unique to it.
pub fn count(job: &Job, keys: &[String]) -> JobOutcome {
    let inputs = Vec::from_iter((0..).zip(keys).map(|(at, key)| format!("{key} {at}")));
    let map = |input: &String, emitter: &mut Emitter<'_>| {
        let ((key, at), arena) = (input.split_once(' ').unwrap(), Arena::new());
        let row = [Value::text(key), Value::int(at.parse().unwrap())];
        emitter.emit(
            Batch::from_rows(&arena, 1, 2, &row),
            Extras::default(),
            &arena,
        )
    };
    job.run(&inputs, map, Count::default).unwrap()
}

/// So many records of each key.
pub fn repeated(counts: &[(&str, usize)]) -> Vec<String> {
    counts
        .iter()
        .flat_map(|(key, count)| vec![(*key).to_owned(); *count])
        .collect()
}

/// `records` spread evenly over so many keys that start with `prefix`.
pub fn even(prefix: &str, keys: usize, records: usize) -> Vec<String> {
    (0..records)
        .map(|at| format!("{prefix}{:05}", at % keys))
        .collect()
}

//! Random queries on random data give the rows of a naive evaluation, however they are run.
//!
//! A [`Table`] is a query's text and the rows that it must give. Each stage adds to the text, and does the
//! plainest possible thing to the rows: no positions, no planner, no shuffle.

mod addresses;
mod aggregates;
pub mod expressions;
mod joins;
mod patterns;
mod shapes;
mod stages;
mod table;
mod windows;

use crate::harness::{Folder, run};
use fastrand::Rng;
use mrql_compiler::{Evaluation, Tuning};
use mrql_engine::{Error, Request};
use mrql_runtime::Partitioner;
use table::Table;

/// A query, its files, and the rows that it must give.
pub fn case(seed: u64) -> (Folder, String, Table) {
    let mut rng = Rng::with_seed(seed);
    let (mut table, csv) = Table::random("l", &mut rng);
    let (mut other, other_csv) = Table::random("r", &mut rng);
    (0..rng.usize(..2)).for_each(|_| stages::add(&mut other, None, &mut rng));
    (0..rng.usize(1..5)).for_each(|_| stages::add(&mut table, Some(&other), &mut rng));
    let text = format!(
        "{}let other = {}\n{}",
        aggregates::REDUCERS,
        other.text,
        table.text
    );
    (
        Folder::with(&[("l.csv", &csv), ("r.csv", &other_csv)]),
        text,
        table,
    )
}

/// The request for a case, with the database that its addresses are looked up in.
pub fn request(folder: &Folder, text: &str) -> Request {
    let mut request = folder.request(text);
    request.environment.geoip = vec![addresses::database(folder.0.path())];
    request
}

fn tuning(rng: &mut Rng, folder: &Folder) -> Tuning {
    Tuning {
        threads: rng.usize(1..4),
        reducers: (rng.u8(..4) > 0).then(|| rng.usize(1..12)),
        partitioner: if rng.u8(..6) == 0 {
            Partitioner::Hash
        } else {
            Partitioner::Stats
        },
        combines: rng.bool(),
        splits: rng.u8(..8) > 0,
        samples: rng.u8(..6) > 0,
        history: rng.bool().then(|| folder.0.path().join("history")),
        evaluation: if rng.u8(..8) == 0 {
            Evaluation::Interpreted
        } else {
            Evaluation::Compiled
        },
        ..Tuning::default()
    }
}

/// `MRQL_TEST_SEEDS=1000..9000` tries more.
fn seeds() -> std::ops::Range<u64> {
    let range = std::env::var("MRQL_TEST_SEEDS").unwrap_or("0..150".into());
    range
        .split_once("..")
        .map(|(start, end)| start.parse().unwrap()..end.parse().unwrap())
        .unwrap()
}

/// Runs each case twice, so that the second run may have a history. It says how many runs split a key, and spilled.
fn check(memory: usize) -> (usize, usize) {
    let (mut splits, mut spills) = (0, 0);
    for seed in seeds() {
        let ((folder, text, table), mut rng) = (case(seed), Rng::with_seed(seed ^ memory as u64));
        for _ in 0..2 {
            let mut request = request(&folder, &text);
            request.tuning = Tuning {
                memory,
                ..tuning(&mut rng, &folder)
            };
            let context = format!("seed {seed}:\n{text}\n{:?}", request.tuning);
            let ran = match std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| run(request)))
                .expect(&context)
            {
                Err(Error::TooLarge(_) | Error::TooManyAttempts { .. }) if memory < 1 << 20 => {
                    continue;
                }
                ran => ran.unwrap_or_else(|error| panic!("{context}\n{error}")),
            };
            assert_eq!(
                ran.names,
                table
                    .columns
                    .iter()
                    .map(|column| column.name.to_string())
                    .collect::<Vec<_>>(),
                "{context}"
            );
            let difference = ran
                .rows()
                .iter()
                .zip(&table.rows)
                .enumerate()
                .find(|(_, (got, wanted))| got != wanted);
            assert_eq!(difference, None, "{context}");
            assert_eq!(ran.rows().len(), table.rows.len(), "{context}");
            splits += usize::from(
                ran.outcome
                    .shuffles
                    .iter()
                    .any(|shuffle| !shuffle.split_keys.is_empty()),
            );
            spills += usize::from(ran.outcome.spilled_bytes > 0);
        }
    }
    (splits, spills)
}

#[test]
fn any_query_gives_the_rows_of_a_naive_evaluation() {
    let (splits, _) = check(1 << 30);
    assert!(
        splits > seeds().count() / 8,
        "only {splits} runs split a key"
    );
}

#[test]
fn and_so_it_does_with_almost_no_memory() {
    let (_, spills) = check(24 << 10);
    assert!(spills > seeds().count() / 4, "only {spills} runs spilled");
}

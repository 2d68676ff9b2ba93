//! Repeats the three published experiments on statistical partitioning, and prints a Markdown table.
//!
//! `cargo run --release -p mrql-runtime --example experiments -- [CHART.svg]`
//!
//! It needs the dictionary of Debian's `dict-gcide`, and makes the web log itself.

mod chart;
mod data;
mod jobs;
mod tally;

use jobs::{FirstCharacter, Sessions, WordCount};
use mrql_runtime::partition::SecondStep;
use mrql_runtime::{History, Job, Partitioner, ShuffleProfile, SplitPolicy};
use std::error::Error;
use std::time::{Duration, Instant};
use tally::{Adding, Tally};

/// A tenth of the published 30 s for every 500,000 values.
const DELAY_PER_VALUE: Duration = Duration::from_micros(6);
const REDUCERS: [usize; 2] = [8, 10];
/// Each figure is that of the round with the median time.
const ROUNDS: usize = 3;
const WAYS: [(&str, Partitioner, SplitPolicy); 3] = [
    ("hash", Partitioner::Hash, SplitPolicy::Never),
    ("packing", Partitioner::Stats, SplitPolicy::Never),
    (
        "splitting",
        Partitioner::Stats,
        SplitPolicy::ByHash(SecondStep::Summaries),
    ),
];

/// What one job did, partitioned in one way.
struct Measurement {
    job: &'static str,
    way: &'static str,
    profile: ShuffleProfile,
    reduce_seconds: f64,
    job_seconds: f64,
}

fn main() -> Result<(), Box<dyn Error>> {
    let text = data::dictionary()?;
    let text = data::splits(&text);
    let (quarter, rest) = text.split_at(text.len() / 4);
    let (january, march) = (data::visits(600_000, 9, 1), data::visits(2_000_000, 31, 2));
    let (january, march) = (data::splits(&january), data::splits(&march));

    let mut all = Vec::new();
    for reducers in REDUCERS {
        // With a thread for each reducer, delays overlap as they do on a machine each.
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(reducers)
            .build()?;
        all.push(
            pool.install(|| experiment::<WordCount>(quarter, rest, reducers, Duration::ZERO))?,
        );
        all.push(
            pool.install(|| {
                experiment::<FirstCharacter>(quarter, rest, reducers, DELAY_PER_VALUE)
            })?,
        );
        all.push(
            pool.install(|| experiment::<Sessions>(&january, &march, reducers, Duration::ZERO))?,
        );
    }
    if let Some(path) = std::env::args_os().nth(1) {
        std::fs::write(
            path,
            chart::draw(&all[all.len() - all.len() / REDUCERS.len()..]),
        )?;
    }
    let order: Vec<&str> = all.iter().map(|ways| ways[0].job).collect();
    all.sort_by_key(|ways| order.iter().position(|job| *job == ways[0].job));
    println!(
        "| Job | Reducers | Partitioner | Busiest over mean | Longest reducer, CPU | Reduce phase | Whole job |"
    );
    println!("|---|--:|---|--:|--:|--:|--:|");
    all.iter().for_each(|ways| {
        ways.iter()
            .for_each(|way| println!("{}", row(way, &ways[0])))
    });
    Ok(())
}

/// Runs the job on `today` in each way, knowing only its history on `earlier`, and checks that the results agree.
fn experiment<T: Tally>(
    earlier: &[&str],
    today: &[&str],
    reducers: usize,
    delay: Duration,
) -> std::io::Result<Vec<Measurement>> {
    let mut first_result = None;
    let mut measure = |(way, partitioner, split)| -> std::io::Result<Measurement> {
        let folder = tempfile::tempdir()?;
        let history = Some((History::new(folder.path()), T::NAME.to_owned()));
        let mut job = Job {
            history,
            samples: false,
            ..Job::new(T::shape(), reducers)
        };
        let run = |job: &Job, splits: &[&str], delay| {
            job.run(
                splits,
                |split, out| T::map(split, out),
                || Adding::<T>::new(delay),
            )
            .map_err(std::io::Error::other)
        };
        run(&job, earlier, Duration::ZERO)?;
        (job.balancer.partitioner, job.balancer.split) = (partitioner, split);
        let started = Instant::now();
        let outcome = run(&job, today, delay)?;
        let job_seconds = started.elapsed().as_secs_f64();

        let result = tally::lines(&outcome.segments).map_err(std::io::Error::other)?;
        assert!(
            *first_result.get_or_insert_with(|| result.clone()) == result,
            "{way} changes the result"
        );
        Ok(Measurement {
            job: T::NAME,
            way,
            profile: outcome.profile,
            reduce_seconds: outcome.reduce_seconds,
            job_seconds,
        })
    };
    let median = |way| {
        let mut rounds = (0..ROUNDS)
            .map(|_| measure(way))
            .collect::<Result<Vec<_>, _>>()?;
        rounds.sort_by(|left, right| left.job_seconds.total_cmp(&right.job_seconds));
        Ok(rounds.swap_remove(ROUNDS / 2))
    };
    WAYS.into_iter().map(median).collect()
}

fn row(measured: &Measurement, by_hash: &Measurement) -> String {
    let longest = |it: &Measurement| {
        it.profile
            .reducers
            .iter()
            .map(|reducer| reducer.cpu_seconds)
            .fold(0.0, f64::max)
    };
    let times = [
        longest,
        |it: &Measurement| it.reduce_seconds,
        |it: &Measurement| it.job_seconds,
    ]
    .map(|seconds| {
        let gain = format!(" ({:.2}×)", seconds(by_hash) / seconds(measured));
        format!(
            "{:.3} s{}",
            seconds(measured),
            if measured.way == by_hash.way {
                ""
            } else {
                &gain
            }
        )
    });
    let Measurement {
        job, way, profile, ..
    } = measured;
    format!(
        "| {job} | {} | {way} | {:.2} | {} |",
        profile.reducers.len(),
        profile.imbalance(),
        times.join(" | ")
    )
}

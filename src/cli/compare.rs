//! `mrql compare`.

use super::options::{ExecutionOptions, InputOptions, PartitionOptions, QueryOptions};
use super::records::RecordOptions;
use super::trial::Trial;
use super::{Failure, console, histogram, progress, report, script};
use crate::figures;
use crate::session::Session;
use crate::sink::{self, Spool};
use mrql_compiler::Target;
use mrql_engine::Error;
use mrql_engine::{Outcome, Query};
use mrql_runtime::Partitioner;
use mrql_values::Constant;
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::mpsc;
use std::time::Instant;

const EXAMPLES: &str = "\
The job runs once to warm up and then in three ways, on 10 reducers and with no combiner unless told otherwise.
It reads the history but does not add to it, and it writes no results.

Examples:
  mrql compare -e 'group logs by country order by time' access.log
  mrql compare queries/sessions.mr --reducers 100 --report balance.html";

/// Enough to show skew, and few enough to draw.
const USUAL_REDUCERS: usize = 10;
/// Floats that were summed in another order may differ by this part of their size, or of 1.
const ROUNDING: f64 = 1e-9;
const WAYS: [(&str, PartitionOptions); 3] = [
    (
        "hash",
        PartitionOptions {
            partitioner: Partitioner::Hash,
            no_split: true,
        },
    ),
    (
        "packing",
        PartitionOptions {
            partitioner: Partitioner::Stats,
            no_split: true,
        },
    ),
    (
        "splitting",
        PartitionOptions {
            partitioner: Partitioner::Stats,
            no_split: false,
        },
    ),
];

/// Run a query under each partitioner, and show the reducers side by side
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Compare {
    #[command(flatten)]
    query: QueryOptions,
    #[command(flatten)]
    input: InputOptions,
    #[command(flatten)]
    records: RecordOptions,
    #[command(flatten)]
    execution: ExecutionOptions,
    /// Aggregate on the map side, as `run` does; little skew is then left to see
    #[arg(long, conflicts_with = "no_combine", help_heading = "Balancing")]
    combine: bool,
}

/// The results of a run, by their `into`.
type Results = BTreeMap<Option<PathBuf>, Spool>;

impl Compare {
    pub fn execute(self) -> Result<(), Failure> {
        if self.query.unordered {
            return Err(Failure::usage(
                "results in no defined order cannot be compared; leave out --unordered",
            ));
        }
        let mut session = script::session(self.query, &self.input, &self.execution)?;
        session.request.keeps_rejects = self.records.keeps_rejects();
        let tuning = &mut session.request.tuning;
        let reducers = *tuning.reducers.get_or_insert(USUAL_REDUCERS);
        tuning.combines = self.combine;
        tuning.records = false;
        let mut query = script::compile(&mut session)?;
        let places = self.records.places().chain([sink::place(None)]);
        session.refuse_clashes(&query, places.collect())?;
        let records = self.records.open()?;

        let mut run = |way: PartitionOptions| {
            let mut tuning = session.request.tuning.clone();
            way.apply(&mut tuning);
            query
                .retune(tuning)
                .map_err(|error| Failure::in_session(&session, &error))?;
            run(&session, &mut query, &self.execution)
        };
        // The first run pays for cold files and untouched memory, which can make it several times slower.
        run(WAYS[0].1)?;
        let (mut runs, mut by_hash) = (Vec::new(), None);
        for (title, way) in WAYS {
            let started = Instant::now();
            let (outcome, results) = run(way)?;
            runs.push((title, outcome, started.elapsed().as_secs_f64()));
            let expected: &Results = by_hash.get_or_insert_with(|| results.clone());
            if let Some(row) = first_difference(expected, results)? {
                return Err(Failure::Run(format!(
                    "row {row} of a result under {title} differs from that row under hash. \
                     Unless the input has changed, or the query depends on an `approx_` function \
                     or the last digits of a float, this is a bug"
                )));
            }
        }
        let trials: Vec<_> = runs
            .iter()
            .map(|&(title, ref outcome, seconds)| Trial {
                title,
                outcome,
                seconds,
            })
            .collect();
        let last = trials[WAYS.len() - 1].outcome;
        script::report(&session, last, &self.execution);

        let profile: BTreeMap<_, _> = trials
            .iter()
            .map(|trial| (trial.title, trial.outcome))
            .collect();
        records
            .write(last, &profile, || report::page(&session, &query, &trials))?
            .publish()?;
        let (rows, reducers) = (
            figures::counted(last.rows_read, "row"),
            figures::counted(reducers as u64, "reducer"),
        );
        let combiner = if self.combine {
            "with a combiner"
        } else {
            "no combiner (--combine)"
        };
        console::print(format!(
            "{rows}, {reducers} (--reducers), {combiner}. The three results are equal.\n{}",
            histogram::side_by_side(&trials, console::drawing_width())
        ))
    }
}

fn run(
    session: &Session,
    query: &mut Query,
    options: &ExecutionOptions,
) -> Result<(Outcome, Results), Failure> {
    let (sender, results) = mpsc::channel();
    let open = |result: &Target| {
        let (sender, path) = (sender.clone(), result.path.clone());
        Ok(Spool::sink(&session.request.tuning, move |rows| {
            sender
                .send((path, rows))
                .expect("the receiver outlives the run");
        }))
    };
    let outcome = progress::show(session, options, |bar| {
        query.run(session.engine(), &open, &bar.progress)
    })?;
    Ok((outcome, results.try_iter().collect()))
}

/// The number, from 1, of the first row in which two runs of one query differ.
fn first_difference(expected: &Results, found: Results) -> Result<Option<u64>, Error> {
    for (mut expected, mut found) in expected.values().cloned().zip(found.into_values()) {
        for number in 1.. {
            match (expected.next().transpose()?, found.next().transpose()?) {
                (None, None) => break,
                (Some(expected), Some(found)) if agree(&expected, &found) => {}
                _ => return Ok(Some(number)),
            }
        }
    }
    Ok(None)
}

fn agree(left: &[Constant], right: &[Constant]) -> bool {
    let agrees = |pair: (&Constant, &Constant)| match pair {
        (Constant::Float(left), Constant::Float(right)) => {
            left == right || (left - right).abs() <= ROUNDING * left.abs().max(1.0)
        }
        (Constant::List(left), Constant::List(right)) => agree(left, right),
        (left, right) => left == right,
    };
    left.len() == right.len() && left.iter().zip(right).all(agrees)
}

#[cfg(test)]
mod tests {
    use super::agree;
    use mrql_values::Constant::{Float, Int, List};

    #[test]
    fn rows_may_differ_only_by_rounding() {
        assert!(agree(
            &[List(vec![Float(0.1 + 0.2)]), Int(1)],
            &[List(vec![Float(0.3)]), Int(1)]
        ));
        assert!(!agree(&[Float(0.3)], &[Float(0.300_001)]));
        assert!(!agree(&[Int(1 << 60)], &[Int((1 << 60) + 1)]));
        assert!(!agree(&[List(vec![Int(1)])], &[List(vec![Int(1), Int(2)])]));
    }
}

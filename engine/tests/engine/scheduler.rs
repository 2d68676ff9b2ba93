//! Jobs that do not depend on each other run side by side, and nothing shows it.

use crate::harness::{Folder, Ran, run};
use mrql_engine::{Error, Request};
use mrql_stdlib::Function;
use mrql_values::{Constant, Type};
use std::sync::{Arc, Condvar, Mutex};
use std::time::Duration;

/// Only a test that fails waits so long.
const PATIENCE: Duration = Duration::from_secs(60);

fn folder() -> Folder {
    Folder::with(&[
        ("a.csv", "k,x\n1,1\n"),
        ("b.csv", "k,x\n1,2\n"),
        ("c.csv", "k,x\n1,3\n1,3\n"),
    ])
}

/// Runs `query` with the function `late(x)`, which gives `x`. For 1 it waits until it has been called for 2.
fn run_with_late(query: &str) -> Result<Ran, Error> {
    let (has_seen_two, changed) = (Mutex::new(false), Condvar::new());
    let is_one_core = std::thread::available_parallelism().unwrap().get() == 1;
    let body = move |arguments: &[Constant]| {
        let mut seen = has_seen_two.lock().unwrap();
        *seen |= arguments == [Constant::Int(2)] || is_one_core;
        changed.notify_all();
        let (seen, _) = changed
            .wait_timeout_while(seen, PATIENCE, |seen| !*seen)
            .unwrap();
        assert!(*seen, "the later job has not run ahead");
        Ok(arguments[0].clone())
    };
    let folder = folder();
    run(Request {
        functions: vec![Function::custom(
            "late",
            vec![Type::Int],
            Type::Int,
            Arc::new(body),
        )],
        ..folder.request(query)
    })
}

#[test]
fn the_profile_is_in_the_order_of_the_plan_though_a_later_job_runs_ahead() {
    let ran = run_with_late(
        "from 'a.csv' group by first = late(x) count into 'a.out.csv'
         from 'b.csv' group by second = late(x) count into 'b.out.csv'
         from 'c.csv' group by x count",
    )
    .unwrap();
    let keys = Vec::from_iter(
        ran.outcome
            .shuffles
            .iter()
            .map(|it| it.key.as_str())
            .filter(|key| !key.is_empty()),
    );
    assert_eq!(keys, ["first", "second", "x"]);
    assert_eq!((ran.outcome.rows_read, ran.text()), (4, "[3,2]".to_owned()));
}

#[test]
fn the_tables_of_one_join_are_made_side_by_side() {
    let ran = run_with_late(
        "let a = from 'a.csv' group by k aggregate one = sum(late(x))
         let b = from 'b.csv' group by k aggregate two = sum(late(x))
         from 'c.csv' left join a on k left join b on k select x, one, two",
    );
    assert_eq!(ran.unwrap().text(), "[3,1,2] [3,1,2]");
}

#[test]
fn the_error_of_the_earliest_job_counts() {
    let ran = run_with_late(
        "from 'a.csv' select y = int(concat('early', late(x))) into 'a.out.csv'
         from 'b.csv' select y = int(concat('later', late(x)))",
    );
    let message = ran.err().unwrap().to_string();
    assert!(message.contains("early1"), "{message}");
}

#[test]
fn an_error_ends_the_later_jobs() {
    let hundred = Vec::from_iter(0..100);
    let endless = String::from_iter(
        ["a", "b", "c", "d", "e", "f", "g"].map(|name| format!("explode {name} = {hundred:?} ")),
    );
    let ran = run_with_late(&format!(
        "from 'a.csv' select y = int(concat('early', late(x))) into 'a.out.csv'
         from 'b.csv' derive n = late(x) where n > 0 {endless} where a + b + c + d + e + f + g < 0"
    ));
    let message = ran.err().unwrap().to_string();
    assert!(message.contains("early1"), "{message}");
}

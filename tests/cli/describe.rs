//! `mrql describe`.

use crate::scratch::{Scratch, assert_has};
use serde_json::json;

fn sample(name: &str) -> String {
    format!("{}/queries/data/{name}", env!("CARGO_MANIFEST_DIR"))
}

#[test]
fn each_column_is_summed_up() {
    let scratch = Scratch::new();
    scratch.append("sales.csv", ",5\n");
    scratch.mrql("describe sales.csv -o d.json").silent();
    let [city, amount] = [0, 1].map(|at| scratch.json("d.json")[at].clone());
    let expected = json!({
        "column": "city", "type": "text", "rows": 4, "nulls": 1, "distinct": 2, "least": "Oslo", "greatest": "Rome",
        "commonest": ["Oslo", "Rome"], "counts": [2, 1], "exact": true, "histogram": [2, 1]
    });
    assert_eq!(city, expected);
    assert_eq!([&amount["least"], &amount["greatest"]], ["5", "30"]);
    assert_eq!(amount["histogram"], json!([2, 0, 0, 0, 0, 1, 0, 0, 1]));
}

#[test]
fn a_log_shows_its_span_and_its_levels_also_through_a_pipe() {
    let scratch = Scratch::new();
    let report = scratch
        .shell(&format!("$mrql describe < {}", sample("services/shop.log")))
        .silent();
    insta::assert_snapshot!(report);
    assert_has(
        &scratch
            .mrql(&format!("describe {}", sample("access.log")))
            .silent(),
        &["Rows by status:\n  200 ("],
    );
}

#[test]
fn the_three_queries_run_as_they_are_printed() {
    let scratch = Scratch::new();
    scratch.write(
        "it's odd.csv",
        "`not`,it's $(x),null\n2026-01-01,a,1.5\n2026-01-03,a,2\n2026-01-04,b,1\n2026-01-05,b,1\n",
    );
    scratch.write("header.csv", "a,b\n");
    let samples = [
        "access.log",
        "auth.log",
        "events.jsonl",
        "notes.txt",
        "orders.csv",
        "products.csv",
        "services",
    ];
    let run = |line: &str| {
        let mut ended = scratch.shell(line);
        if ended.err.contains("no year") {
            ended.err.clear();
        }
        ended.silent()
    };
    for file in samples
        .map(sample)
        .into_iter()
        .chain(["\"it's odd.csv\"", "header.csv"].map(String::from))
    {
        let report = run(&format!("$mrql describe {file}"));
        let commands = Vec::from_iter(report.split_once("\nTry:\n").unwrap().1.lines());
        assert_eq!(commands.len(), 3, "{report}");
        for command in commands {
            run(&command.replacen("mrql", "$mrql", 1));
        }
    }
}

#[test]
fn a_late_type_and_more_values_than_are_counted_give_the_whole_files_answer() {
    let scratch = Scratch::new();
    let rows: String = (0..200_000)
        .map(|n| format!("{}\n", if n % 4 == 0 { 7 } else { n }))
        .collect();
    scratch.write("in.csv", format!("n\n{rows}-0.5\n"));
    scratch
        .mrql("describe in.csv --memory 8M -o d.json")
        .silent();
    let n = &scratch.json("d.json")[0];
    assert_eq!(
        [&n["type"], &n["least"], &n["greatest"], &n["commonest"][0]],
        ["decimal", "-0.5", "199999.0", "7.0"]
    );
    assert_eq!((&n["rows"], &n["exact"]), (&json!(200_001), &json!(false)));
    assert!(
        n["distinct"].as_u64().unwrap().abs_diff(150_001) < 4000,
        "{n}"
    );
}

#[test]
fn odd_files_get_an_answer_or_a_reason() {
    let scratch = Scratch::new();
    scratch.write("empty.csv", "");
    scratch
        .mrql("describe empty.csv")
        .said(0, &["empty.csv has no rows"]);
    scratch.write(
        "binary",
        Vec::from_iter((0..9000_u32).map(|n| (n.wrapping_mul(2_654_435_761) >> 13) as u8)),
    );
    scratch
        .mrql("describe binary")
        .said(1, &["binary", "does not look like text"]);
    let row =
        |prefix: &str| Vec::from_iter((0..5000).map(|n| format!("{prefix}{n}"))).join(",") + "\n";
    scratch.write("wide.csv", row("c") + &row("").repeat(3));
    assert_has(
        &scratch.mrql("describe wide.csv").silent(),
        &["3 rows, 5,000 columns", "4999 (3)"],
    );
}

//! Nanoseconds are kept where the input has them.

use crate::harness::{Folder, run};

const TRADES: &str = "at,id\n2026-05-04T13:30:00.0000015Z,1\n2026-05-04 13:30:00.000001001,2\n2026-05-04T13:30:01Z,3\n";
const QUOTES: &str = "at,bid\n2026-05-04T13:30:00.000001Z,10\n2026-05-04T13:30:00.0000014Z,11\n2026-05-04T13:30:00.0000016Z,12\n";
const PERIODS: &str = "since,until\n0001-01-01T00:00:00Z,9999-12-31T23:59:59.9999999Z\n";

#[test]
fn they_count_in_order_joins_and_differences() {
    let folder = Folder::with(&[
        ("trades.csv", TRADES),
        ("quotes.csv", QUOTES),
        ("periods.csv", PERIODS),
    ]);
    let sources = "source quotes = 'quotes.csv' source periods = 'periods.csv' from 'trades.csv'";
    for (query, rows) in [
        (
            "asof join quotes on at >= quotes.at select id, bid",
            "[1,11] [2,10] [3,12]",
        ),
        (
            "sort by at window d = at - lag(at) select d",
            "[null] [0.000000499] [0.9999985]",
        ),
        (
            "sort by at window s = session_number(at, 499ns) select s",
            "[1] [2] [3]",
        ),
        (
            "aggregate sessions(at, 1us), seconds(max(at) - min(at))",
            "[2,0.999998999]",
        ),
        (
            r#"where at == "2026-05-04T13:30:00.0000015Z" select id"#,
            "[1]",
        ),
        (
            r#"where at < "9999-12-31" and at > "0001-01-01" count"#,
            "[3]",
        ),
        (
            "join periods on at >= periods.since and at < periods.until count",
            "[3]",
        ),
        (
            r#"limit 1 select at + 1ns, add_months(at, 1), format_time(at, "%S%.f"), bin(at, 1us), bin(at, 200ns), unix(at) % 60"#,
            r#"["2026-05-04T13:30:00.000001501Z","2026-06-04T13:30:00.0000015Z","00.0000015","2026-05-04T13:30:00.000001Z","2026-05-04T13:30:00.0000014Z",0]"#,
        ),
        (
            "limit 1 select time(text(at)) == at, parse_time(text(at), '%FT%T%.fZ') == at",
            "[true,true]",
        ),
    ] {
        assert_eq!(folder.rows(&format!("{sources} {query}")), rows, "{query}");
    }
    let query = format!(r#"{sources} select if id == 1 then at else time("9999-01-01")"#);
    let error = run(folder.request(&query)).err().unwrap();
    assert!(
        error
            .to_string()
            .contains("out of range beside nanoseconds"),
        "{error}"
    );
}

#[test]
fn a_column_that_also_has_far_years_is_text_that_is_ordered_as_times() {
    let (never, early, late, open) = (
        "0001-01-01T00:00:00Z",
        "2026-03-28T09:30:00Z",
        "2026-03-28T09:30:00.000000001Z",
        "9999-12-31T00:00:00Z",
    );
    let times = [open, late, never, early];
    let lines = |form: &str| String::from_iter(times.map(|time| form.replace("TIME", time)));
    let folder = Folder::with(&[
        ("t.csv", &format!("f\n{}", lines("TIME\n"))),
        ("t.jsonl", &lines("{\"f\": \"TIME\"}\n")),
        ("nested.jsonl", &lines("{\"s\": {\"f\": \"TIME\"}}\n")),
    ]);
    let rows =
        |times: &[&str]| Vec::from_iter(times.iter().map(|it| format!("[\"{it}\"]"))).join(" ");
    for source in ["'t.csv'", "'t.jsonl'", "'nested.jsonl' select f = s.f"] {
        for (query, expected) in [
            ("select f", rows(&times)),
            ("sort by f", rows(&[never, early, late, open])),
            ("where f > '2026-03-28T09:30:00Z'", rows(&[open, late])),
            ("where f < date('2026-01-01')", rows(&[never])),
            ("where year(f) < 9999 aggregate max(f)", rows(&[late])),
            ("aggregate min(f)", rows(&[never])),
            ("select bin(f, 1us)", rows(&[open, early, never, early])),
            (
                "where year(f) == 2026 select f - time('2026-03-28T09:30:00Z')",
                "[0.000000001] [0]".to_owned(),
            ),
        ] {
            assert_eq!(
                folder.rows(&format!("from {source} {query}")),
                expected,
                "{source} {query}"
            );
        }
        let error = run(folder.request(&format!("from {source} select try(f + 1s)")));
        let error = error.err().unwrap().to_string();
        assert!(
            error.contains(&format!("{open} is out of range")),
            "{error}"
        );
    }
}

#[test]
fn every_reader_keeps_one_that_comes_late() {
    let time = "2026-05-04T13:30:00.123456789Z";
    for (name, header, line) in [
        ("t.csv", "time,n\n", "TIME,1\n"),
        ("t.jsonl", "", r#"{"time": "TIME"}"#),
        ("ts.jsonl", "", r#"{"ts": "TIME", "level": "info"}"#),
        ("logfmt.log", "", "ts=TIME level=info msg=a"),
        ("app.log", "", "TIME INFO started"),
        ("syslog.log", "", "<34>1 TIME host app 7 - - started"),
        ("cri.log", "", "TIME stdout F started"),
    ] {
        let line = |time| format!("{}\n", line.trim_end().replace("TIME", time));
        let text = format!(
            "{header}{}{}",
            line("2026-05-04T13:30:00.5Z").repeat(3000),
            line(time)
        );
        let folder = Folder::with(&[(name, &text)]);
        let column = if name == "cri.log" {
            "_logged_at"
        } else {
            "time"
        };
        let query = format!("from '{name}' aggregate min({column}), count()");
        assert_eq!(folder.rows(&query), format!(r#"["{time}",3001]"#), "{name}");
    }
}

#[test]
fn durations_and_counts_since_1970_keep_them() {
    let folder = Folder::with(&[(
        "t.csv",
        "took,n\n950ns,1777901400123456789\n1.5µs,0\n1m2.5s,1\n",
    )]);
    for (query, rows) in [
        (
            "from 't.csv' aggregate min(took), sum(took)",
            "[0.00000095,62.50000245]",
        ),
        (
            "from 't.csv' where took < 1us select duration(concat(took, ''))",
            "[0.00000095]",
        ),
        (
            "from csv('t.csv', types: 'took duration') limit 1 select took * 2",
            "[0.0000019]",
        ),
        (
            "from 't.csv' limit 1 select from_unix(n, 'ns')",
            r#"["2026-05-04T13:30:00.123456789Z"]"#,
        ),
    ] {
        assert_eq!(folder.rows(query), rows, "{query}");
    }
}

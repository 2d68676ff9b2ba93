//! New queries on files that others have read.

use super::logs::Kind;
use super::{JOBS, Site};
use crate::harness::{run, run_on};
use mrql_engine::{Inventory, Query};
use std::fs;

const KINDS: [Kind; 4] = [Kind::Weblog, Kind::Csv, Kind::Jsonl, Kind::Traces];

impl Site {
    /// One whose log is half compressed.
    fn rotated(kind: Kind, lines: usize) -> Self {
        let mut site = Self::new(kind, lines / 2);
        site.log.rotate();
        site.log.compress();
        site.log.append(lines / 2);
        site
    }

    fn size(&self) -> u64 {
        let files = self.log.files().into_iter();
        files.map(|file| file.metadata().unwrap().len()).sum()
    }

    /// How many stretches a query passes over, and of how many.
    fn passed_over(&self, stages: &str) -> [usize; 2] {
        self.run(stages);
        let mut query = Query::new(self.request(stages)).unwrap();
        query.recall_types(&self.engine.0).unwrap();
        let text = query.explain_incremental(&self.engine.0);
        let words = Vec::from_iter(text.split_once("passes over ").unwrap().1.split(' '));
        [0, 2].map(|at| words[at].parse().unwrap())
    }
}

#[test]
fn any_query_reads_the_columns_that_another_has_kept() {
    for kind in KINDS {
        let site = Site::rotated(kind, 600);
        assert_eq!(site.bytes_read("select *, path, _line"), site.size());
        for job in JOBS.iter().chain(&["count", "where status == 500 limit 3"]) {
            let outcome = run_on(&site.engine, site.request(job)).unwrap();
            assert_eq!(outcome.text(), run(site.request(job)).unwrap().text());
            assert_eq!(outcome.outcome.bytes_read, 0, "{kind:?} {job}");
        }
    }
}

#[test]
fn a_query_that_needs_one_more_column_adds_it() {
    for kind in KINDS {
        let site = Site::rotated(kind, 600);
        for (stages, is_read) in [
            ("count by status", true),
            ("select status, bytes", true),
            ("count by ip", true),
            ("where bytes > 9 select ip, status", false),
        ] {
            assert_eq!(site.bytes_read(stages) > 0, is_read, "{kind:?} {stages}");
        }
    }
}

#[test]
fn a_costly_call_is_kept_in_place_of_its_argument_or_made_from_it() {
    let site = Site::rotated(Kind::Csv, 600);
    let columns = || {
        let files = Inventory::list(&site.engine.0).into_values();
        Vec::from_iter(files.map(|file| Vec::from_iter(file.columns).join(" ")))
    };
    site.run("count by b = browser(agent), ip");
    assert_eq!(columns(), ["browser(agent) ip"; 2]);
    assert_eq!(site.bytes_read("select browser(agent), country(ip)"), 0);
    assert_eq!(columns(), ["browser(agent) country(ip) ip"; 2]);
    assert!(site.bytes_read("select os(agent)") > 0);
}

#[test]
fn a_comparison_on_any_column_passes_over_the_stretches_that_cannot_match() {
    let site = Site::new(Kind::Jsonl, 0);
    let line = |n: u64| {
        let id = n.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 20;
        let rare = if n == 700 { "\"here\"" } else { "null" };
        let (price, long) = (n as f64 / 4.0 - 100.0, "é".repeat(30));
        format!(
            r#"{{"n":{n},"id":{id},"hex":"x{id:x}","price":{price:.2},"rare":{rare},"url":"http://h{}/{long}{n}"}}"#,
            n / 500
        ) + "\n"
    };
    fs::write(site.log.path(), String::from_iter((0..1000).map(line))).unwrap();
    site.run("select *");
    let id = 700_u64.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 20;
    for (condition, most_read) in [
        ("n == 700".to_owned(), 1),
        ("n in [3, 700] or 990 < n".to_owned(), 4),
        (format!("id == {id}"), 2),
        (format!(r#"hex == "x{id:x}""#), 2),
        ("price < -99.1".to_owned(), 1),
        ("n > 998.5".to_owned(), 1),
        (r#"rare != "there""#.to_owned(), 1),
        (r#"url >= "http://h1""#.to_owned(), 20),
        (r#"url_host(url) == "h1""#.to_owned(), 20),
    ] {
        let [passed, all] = site.passed_over(&format!("where {condition} select n"));
        assert!(
            all > 30 && (1..=most_read).contains(&(all - passed)),
            "{condition}: {passed} of {all}"
        );
    }
}

#[test]
fn a_row_that_fails_is_named_by_its_line() {
    for kind in KINDS {
        let site = Site::rotated(kind, 600);
        site.run("select bytes, time");
        for minutes in [0, 200, 450] {
            let stages =
                format!("where time > now() - 10h + {minutes}m select bytes * 9223372036854775807");
            let [kept, plain] = [
                run_on(&site.engine, site.request(&stages)),
                run(site.request(&stages)),
            ]
            .map(|ran| ran.err().unwrap().to_string());
            assert!(kept == plain && kept.contains("app.log"), "{kept}\n{plain}");
        }
    }
}

#[test]
fn a_late_type_is_not_searched_for_again() {
    for kind in [Kind::Csv, Kind::Jsonl] {
        let mut site = Site::new(kind, 1000);
        site.log.append_widening();
        site.log.rotate();
        site.log.compress();
        site.run("select *");
        for stages in ["aggregate max(bytes)", "select bytes, ip", "select *"] {
            assert_eq!(site.bytes_read(stages), 0, "{kind:?} {stages}");
        }
    }
}

#[test]
fn what_has_no_room_comes_from_the_text_with_one_warning() {
    let site = Site::rotated(Kind::Csv, 20_000).with_cache(100 << 10, 256 << 10);
    for _ in 0..2 {
        site.run("select time, bytes, path");
        assert!(site.engine.0.take_trouble().unwrap().contains("is full"));
    }
    let outcome = site.run("select time, bytes, path").outcome;
    assert!(
        outcome.bytes_read > 0 && outcome.bytes_reused > 0,
        "{outcome:?}"
    );
}

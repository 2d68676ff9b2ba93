//! `--incremental`, as far as the command adds to the engine.

use crate::scratch::{BAD_LINE, COUNTS, GOOD_LINE, Scratch, assert_has};
use std::fs::{self, Permissions};
use std::ops::Range;
use std::os::unix::fs::{MetadataExt, PermissionsExt};

const RUN: &str = "run --incremental --stats-dir history --profile p.json";

fn bytes(scratch: &Scratch) -> [u64; 2] {
    ["bytes_read", "bytes_reused"].map(|field| scratch.json("p.json")[field].as_u64().unwrap())
}

#[test]
fn skipped_rows_are_reported_under_their_present_names_and_lines() {
    let scratch = Scratch::new();
    scratch.write("logs/a.log", [GOOD_LINE, GOOD_LINE, BAD_LINE].concat());
    scratch
        .query(&format!("{RUN} logs"), "count")
        .said(0, &["logs/a.log:3"]);
    scratch.append("logs/a.log", &[GOOD_LINE, BAD_LINE].concat());
    fs::rename(scratch.path("logs/a.log"), scratch.path("logs/a.log.1")).unwrap();
    let (ended, plain) = (
        scratch.query(&format!("{RUN} logs"), "count"),
        scratch.query("run logs", "count"),
    );
    assert_eq!((&ended.out, &ended.err), (&plain.out, &plain.err));
    ended.said(0, &["logs/a.log.1:3", "logs/a.log.1:5"]);
    let [good, bad] = [GOOD_LINE, BAD_LINE].map(|line| line.len() as u64);
    assert_eq!(bytes(&scratch), [good + bad, 2 * good + bad]);
}

#[test]
fn files_that_cannot_be_cut_are_kept_whole() {
    let scratch = Scratch::new();
    for name in ["a.csv.gz", "a.parquet", "a.json", "a.xlsx"] {
        scratch
            .query(&format!("run sales.csv -o {name}"), "select city, amount")
            .silent();
        let size = scratch.path(name).metadata().unwrap().len();
        for reads in [true, false] {
            let out = scratch
                .query(
                    &format!("{RUN} {name}"),
                    "group by city aggregate last(amount)",
                )
                .silent();
            assert_eq!(out, "city,last_amount\nOslo,30\nRome,20\n");
            assert_eq!(bytes(&scratch)[0] > 0, reads, "{name} of {size} bytes");
        }
        scratch
            .query(&format!("run sales.csv -o {name}"), "where amount < 30")
            .silent();
        assert_has(
            &scratch
                .query(
                    &format!("{RUN} {name}"),
                    "group by city aggregate last(amount)",
                )
                .silent(),
            &["Oslo,5"],
        );
    }
}

#[test]
fn the_plan_stays_whatever_other_runs_have_counted_and_the_new_rows_are_like() {
    let rows =
        |count: usize, text: &str| String::from_iter((0..count).map(|n| format!("{n},{text}\n")));
    for query in [
        r#"where contains(a, "x") and contains(b, "x") count"#,
        r#"join known on n where contains(b, "x") count by kind"#,
    ] {
        let scratch = Scratch::new();
        scratch.write("in.csv", format!("n,a,b\n{}", rows(100, "x,y")));
        scratch.write("known.csv", format!("n,kind\n{}", rows(30_000, "k")));
        let files = "in.csv --input known=known.csv";
        let files = if query.contains("join") {
            files
        } else {
            "in.csv"
        };
        scratch.query(&format!("{RUN} {files}"), query).silent();
        for new in [rows(40_000, "y,x"), rows(10, "x,y"), rows(10, "x,x")] {
            scratch.append("in.csv", &new);
            let plain = scratch
                .query(&format!("run --stats-dir history {files}"), query)
                .silent();
            assert_eq!(
                scratch.query(&format!("{RUN} {files}"), query).silent(),
                plain
            );
            assert_eq!(bytes(&scratch)[0], new.len() as u64, "{query}");
        }
    }
}

#[test]
fn the_counts_of_a_run_that_has_read_only_new_rows_are_not_planned_from() {
    let (scratch, query) = (Scratch::new(), "where amount > 10 count by city");
    let plan = || {
        scratch
            .query("explain sales.csv --stats-dir history", query)
            .silent()
    };
    scratch
        .query("run sales.csv --stats-dir history", query)
        .silent();
    scratch.query(&format!("{RUN} sales.csv"), query).silent();
    scratch.append("sales.csv", "Bern,1\n");
    let before = plan();
    scratch.query(&format!("{RUN} sales.csv"), query).silent();
    assert_eq!(plan(), before);
}

#[test]
fn the_zone_is_part_of_what_is_kept() {
    let scratch = Scratch::new();
    scratch.write("a.log", GOOD_LINE);
    for (zone, hour) in [("UTC", 10), ("Asia/Tokyo", 19)] {
        let out = scratch
            .query(
                &format!("{RUN} a.log --timezone {zone}"),
                "count by h = hour(time)",
            )
            .silent();
        assert_eq!(out, format!("h,count\n{hour},1\n"));
    }
}

#[test]
fn the_cache_is_private_and_stats_shows_and_deletes_it() {
    let scratch = Scratch::new();
    scratch
        .command("run sales.csv --stats-dir history -e")
        .arg("count by city")
        .env("MRQL_INCREMENTAL", "1")
        .output()
        .unwrap();
    let names = scratch.list("history/incremental");
    let mode = |name: &str| {
        scratch
            .path(&format!("history/incremental/{name}"))
            .metadata()
            .unwrap()
            .mode()
            & 0o777
    };
    assert_eq!([mode(""), mode(&names[0])], [0o700, 0o600]);
    assert_has(
        &scratch.mrql("stats list --stats-dir history").silent(),
        &["--incremental keeps", " B in history/incremental"],
    );
    scratch.write("history/incremental/notes.txt", "mine");
    scratch
        .mrql("stats forget --stats-dir history")
        .said(0, &["deleted the"]);
    assert_eq!(scratch.list("history/incremental"), ["notes.txt"]);
    assert!(
        !scratch
            .mrql("stats list --stats-dir history")
            .silent()
            .contains("--incremental")
    );
}

#[test]
fn a_cache_that_cannot_be_used_gives_one_warning_even_under_strict() {
    let one_warning = |scratch: &Scratch, line: &str, cause: &str| {
        let ended = scratch.shell(&format!(
            "{line} $mrql run --incremental --stats-dir history --no-history --strict sales.csv -e 'count by city'"
        ));
        let ended = ended.said(0, &["warning: cannot keep the incremental cache", cause]);
        assert_eq!((&*ended.out, ended.err.lines().count()), (COUNTS, 1));
    };
    let scratch = Scratch::new();
    one_warning(&scratch, "trap '' XFSZ; ulimit -f 0;", "too large");
    assert_eq!(scratch.list("history/incremental"), [""; 0]);
    fs::set_permissions(
        scratch.path("history/incremental"),
        Permissions::from_mode(0o777),
    )
    .unwrap();
    one_warning(&scratch, "", "other users can write");
    let scratch = Scratch::new();
    scratch.write("history/incremental", "a file");
    one_warning(&scratch, "", "history/incremental");
}

#[test]
fn runs_that_overlap_each_give_the_right_result() {
    let scratch = Scratch::new();
    let query = "group by key order by n take 400 aggregate sum(n)";
    for rows in [1, 2] {
        scratch.write_skewed(&format!("in/{rows}.csv"), "hot");
        let expected = scratch.query("run in", query).silent();
        std::thread::scope(|scope| {
            for _ in 0..4 {
                scope.spawn(|| {
                    assert_eq!(
                        scratch.query("run in --incremental", query).silent(),
                        expected
                    )
                });
            }
        });
    }
}

#[test]
fn explain_says_what_is_kept_or_why_nothing_is() {
    let scratch = Scratch::new();
    scratch.write("a.log", GOOD_LINE);
    for (query, said) in [
        (
            "where time > now() - 1h count by path",
            "keeps the combined states and the columns of input\n           not kept yet: path, time",
        ),
        ("sort by bytes", "keeps the columns of input"),
        ("limit 1", "keeps nothing more of input: the `limit`"),
    ] {
        assert_has(
            &scratch.query("explain a.log --incremental", query).silent(),
            &[said],
        );
    }
    assert_has(
        &scratch
            .shell("cat a.log | $mrql explain --incremental -e count")
            .silent(),
        &["keeps nothing of input: a pipe"],
    );
}

#[test]
fn describe_keeps_all_columns_and_explain_and_stats_say_so() {
    let scratch = Scratch::new();
    scratch.write("a.log", GOOD_LINE.repeat(3));
    let described = scratch.mrql("describe a.log --incremental --stats-dir history");
    assert_eq!(described.silent(), scratch.mrql("describe a.log").silent());
    scratch
        .query(&format!("{RUN} a.log"), "count by status, country")
        .silent();
    assert_eq!(bytes(&scratch)[0], 0);
    scratch.append("a.log", GOOD_LINE);
    let query = "where status == 1 count by ip, line";
    let plan = scratch.query("explain a.log --incremental --stats-dir history", query);
    let new = format!("parses {} new bytes", GOOD_LINE.len());
    assert_has(
        &plan.silent(),
        &[&new, "passes over 1 of 1 kept stretches, by status"],
    );
    let plan = scratch.query(
        "explain a.log --incremental --stats-dir history",
        "count by ip, line",
    );
    assert_has(
        &plan.silent(),
        &["from the cache: ip\n", "not kept yet: line\n"],
    );
    assert_has(
        &scratch.mrql("stats list --stats-dir history").silent(),
        &["/a.log", "agent, bytes, country(ip), ip, method"],
    );
}

#[test]
fn a_warning_comes_with_its_own_column_and_with_no_other() {
    let scratch = Scratch::new();
    let odd = GOOD_LINE.replacen(|c: char| c.is_ascii_digit(), "<?>", 1);
    scratch.write("a.log", GOOD_LINE.repeat(20) + &odd);
    scratch.write(
        "a.csv",
        "zoned,local\n2024-03-01T10:00:00Z,2024-03-01 10:00:00\n",
    );
    for (file, query, said) in [
        ("a.log", "select ip, status", "neither an address"),
        ("a.log", "count by status", ""),
        ("a.log", "count by country", "neither an address"),
        ("a.csv", "select zoned, local", ""),
        ("a.csv", "where zoned < now() count", ""),
        ("a.csv", "where local < now() count", "has no offset"),
    ] {
        let printed = alike(&scratch, file, query);
        let has_message = printed.contains("warning") || printed.contains("error");
        assert!(
            printed.contains(said) && has_message != said.is_empty(),
            "{query}: {printed}"
        );
    }
}

/// Runs `query` through the cache and without it, and gives what both have printed.
fn alike(scratch: &Scratch, words: &str, query: &str) -> String {
    let [kept, plain] = ["--incremental", ""].map(|flag| {
        let ended = scratch.shell(&format!(
            "TZ=Asia/Tokyo $mrql run {flag} {words} -e '{query}'"
        ));
        ended.out + &ended.err
    });
    assert_eq!(kept, plain, "{query}");
    kept
}

#[test]
fn kept_states_depend_on_the_zone_of_the_query() {
    let scratch = Scratch::new();
    scratch.write(
        "a.csv",
        "t\n".to_owned() + &"2024-01-01T10:00:00Z\n".repeat(999),
    );
    let query = r#"from csv("a.csv", timezone: "UTC") count by h = hour(t)"#;
    for (zone, hour) in [("UTC", 10), ("Asia/Tokyo", 19), ("+02:00", 12)] {
        let printed = alike(&scratch, &format!("--timezone {zone}"), query);
        assert_eq!(printed, format!("h,count\n{hour},999\n"));
    }
}

#[test]
fn a_limit_spares_the_same_rows_whether_or_not_they_are_kept() {
    let scratch = Scratch::new();
    let numbers = |rows: Range<u32>| String::from_iter(rows.map(|n| format!("{n}\n")));
    scratch.write(
        "a.csv",
        format!("v\n{}z\n{}", numbers(0..1500), numbers(0..1500)),
    );
    alike(&scratch, "a.csv", "where true");
    assert_eq!(
        alike(&scratch, "a.csv", "select p = int(v) limit 2"),
        "p\n0\n1\n"
    );
}

#[test]
fn an_edit_that_one_query_has_found_holds_for_all() {
    let scratch = Scratch::new();
    let rows = |key: &str, count: usize| format!("{{\"k\":\"{key}\"}}\n").repeat(count);
    scratch.write("a.jsonl", rows("a", 200_000));
    alike(&scratch, "a.jsonl", "count by k");
    let edited = rows("a", 103_333) + &rows("b", 1) + &rows("a", 96_666);
    scratch.write("a.jsonl", &edited);
    assert_eq!(alike(&scratch, "a.jsonl", r#"where k == "b""#), "k\nb\n");
    scratch.write("a.jsonl", edited + &rows("a", 1));
    assert_eq!(
        alike(&scratch, "a.jsonl", "count by k"),
        "k,count\na,200000\nb,1\n"
    );
}

#[test]
fn a_call_of_now_counts_though_no_row_reaches_it() {
    let scratch = Scratch::new();
    scratch.write("a.log", "2026-03-02 10:00:00 INFO up\n");
    let query = r#"where message == "x" and time > now() - 1h"#;
    assert!(alike(&scratch, "a.log", query).contains("has no offset"));
}

#[test]
fn nothing_stays_of_a_file_under_another_path_or_an_old_header() {
    let scratch = Scratch::new();
    let kept = || scratch.shell("$mrql stats list").out;
    scratch.write("data/gone.csv", "secret\n1\n");
    scratch.write("data/a.csv", "old\n1\n");
    scratch.write("beside/empty", "");
    for file in ["gone", "a"] {
        alike(
            &scratch,
            &format!("beside/../data/{file}.csv"),
            "where true",
        );
    }
    assert!(
        kept().contains("secret") && kept().contains("old"),
        "{}",
        kept()
    );
    std::fs::remove_file(scratch.path("data/gone.csv")).unwrap();
    scratch.write("data/a.csv", "young\n1\n");
    alike(&scratch, "data/a.csv", "where true");
    let kept = kept();
    assert!(
        kept.contains("young") && !kept.contains("secret") && !kept.contains(" old"),
        "{kept}"
    );
}

#[test]
fn clusters_refuse_both_flags() {
    for flag in ["--incremental", "--follow"] {
        Scratch::new()
            .query(&format!("run sales.csv --engine spark {flag}"), "count")
            .said(2, &[flag, "local engine"]);
    }
}

#[test]
fn a_table_that_has_been_written_to_is_reused_only_if_all_its_old_bytes_are_the_same() {
    let scratch = Scratch::new();
    let row = format!("1,{}\n", "x".repeat(997));
    let other = row.replace('1', "5");
    // It has one whole block of checksums, and part of a second.
    let mut rows = vec![row.as_str(); 5000];
    let sum_and_bytes_read = |rows: &[&str]| {
        scratch.write("a.csv", format!("n,pad\n{}", rows.concat()));
        let out = scratch
            .query(&format!("{RUN} a.csv"), "aggregate sum(n)")
            .silent();
        (
            out.lines().nth(1).unwrap().parse::<u64>().unwrap(),
            bytes(&scratch)[0],
        )
    };
    assert_eq!(sum_and_bytes_read(&rows), (5000, 5_000_006));
    assert_eq!(sum_and_bytes_read(&rows), (5000, 0));
    rows.push(&row);
    assert_eq!(sum_and_bytes_read(&rows), (5001, 1000));
    for (edited, sum) in [(70, 5006), (4900, 5011)] {
        rows[edited] = &other;
        rows.push(&row);
        assert_eq!(sum_and_bytes_read(&rows).0, sum);
    }
}

#[test]
fn forgetting_all_deletes_what_mrql_has_kept_and_nothing_else() {
    let scratch = Scratch::new();
    let home = |line: &str| {
        scratch
            .shell(&format!("cd ~/.cache/mrql && {line}"))
            .silent()
    };
    for options in ["", "--incremental"] {
        scratch
            .query(
                &format!("run sales.csv {options}"),
                "where amount > 1 count by city",
            )
            .silent();
    }
    home(
        "mkdir shims; touch shims/mrql-0.jar history/shell.txt history/.mrql-history-a history/incremental/.tmpa.kept",
    );
    home("touch history/mine.json history/incremental/mine.kept");
    scratch
        .mrql("stats forget --all --stats-dir elsewhere")
        .said(0, &["forgot 0 jobs"]);
    assert_eq!(home("ls shims"), "mrql-0.jar\n");
    scratch
        .mrql("stats forget --all")
        .said(0, &["forgot 1 job"]);
    assert_eq!(
        home("find . -type f | sort"),
        "./history/incremental/mine.kept\n./history/mine.json\n"
    );
}

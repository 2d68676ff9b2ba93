//! `--since`, `--until`, the formats that keep text whole, and the fields inside JSON.

use crate::scratch::{Scratch, assert_has};

const LOG: &str = "\
2026-03-02 10:00:00 INFO started
2026-03-02 10:00:05 ERROR lost, \"for\" \x07good
java.io.IOException: reset
\tat shop.Db.read(Db.java:7)
2026-03-02 10:00:09 INFO done
";

#[test]
fn a_row_at_since_is_in_and_one_at_until_is_out() {
    let scratch = Scratch::new();
    scratch.write("app.log", LOG);
    for (options, levels) in [
        ("--since 2026-03-02T10:00:05", "error\ninfo\n"),
        ("--until 2026-03-02T10:00:05", "info\n"),
        (
            "--since 2026-03-02 --until 2026-03-02T09:00:09Z --timezone +01:00",
            "info\nerror\n",
        ),
        ("--since 2026-03-02T10:00:01 --incremental", "error\ninfo\n"),
    ] {
        let ended = scratch.query(&format!("run app.log -f raw {options}"), "select level");
        assert_eq!(ended.silent(), levels, "{options}");
    }
}

#[test]
fn a_duration_counts_back_from_now_and_only_the_first_source_is_filtered() {
    let scratch = Scratch::new();
    let row = |minutes: i64| {
        let time = jiff::Timestamp::now() - jiff::SignedDuration::from_mins(minutes);
        format!("{{\"ts\":\"{time}\",\"n\":{minutes}}}\n")
    };
    scratch.write("a.jsonl", [200, 80, 20].map(row).concat());
    scratch.write("empty.log", "");
    let ended = scratch.query("run a.jsonl -f raw --since 1h30m --until -30m", "select n");
    assert_eq!(ended.silent(), "80\n");
    let query = "source a = 'a.jsonl' source b = 'a.jsonl' from a union b select n";
    assert_eq!(
        scratch.query("run -f raw --since 1h", query).silent(),
        "20\n200\n80\n20\n"
    );
    assert_eq!(
        scratch
            .query("run empty.log -f raw --since 1h", "count")
            .out,
        "0\n"
    );
    scratch
        .query("run a.jsonl --since 14", "count")
        .said(2, &["--since takes a time"]);
    scratch
        .query("run sales.csv --until 1h", "count")
        .said(2, &["--until needs a column `time`"]);
}

#[test]
fn raw_gives_the_original_lines_and_record_keeps_a_stack_trace_whole() {
    let scratch = Scratch::new();
    scratch.write("app.log", LOG);
    assert_eq!(
        scratch.query("run app.log -f raw", "select line").silent(),
        LOG
    );
    let query = "where level == 'error' select level, none = null, message";
    let record = "\
level    error
none
message  lost, \"for\" \\u{7}good
         java.io.IOException: reset
         \tat shop.Db.read(Db.java:7)

";
    assert_eq!(
        scratch.query("run app.log -f record", query).silent(),
        record
    );
}

#[test]
fn describe_and_schema_list_the_fields_inside_objects() {
    let scratch = Scratch::new();
    let rows = "{\"http\":{\"status\":200,\"to\":{\"a b\":\"x\"}}}\n{\"http\":{\"status\":503}}\n{\"n\":1}\n";
    scratch.write("a.jsonl", rows);
    assert_has(
        &scratch.mrql("schema a.jsonl").silent(),
        &["http.status", "200, 503", "http.to.a b"],
    );
    let described = scratch.mrql("describe a.jsonl -f csv").silent();
    assert_has(
        &described,
        &[
            "http.status,int,3,1,2,200,503,",
            "http.to.a b,text,3,2,1,x,x,",
            "\nn,int,3,2,",
        ],
    );
}

#[test]
fn a_workbook_waits_in_the_temporary_folder_that_is_named() {
    let scratch = Scratch::new();
    scratch
        .shell("TMPDIR=/nonexistent $mrql run -e 'select city' sales.csv --temp-dir . -o out.xlsx")
        .silent();
    assert_eq!(
        scratch.query("run out.xlsx -f raw", "limit 1").silent(),
        "Oslo\n"
    );
}

#[test]
fn since_compares_times_and_never_text() {
    let scratch = Scratch::new();
    scratch.write(
        "pino.jsonl",
        "{\"time\":1772445600000,\"n\":1}\n{\"time\":1772449200000,\"n\":2}\n",
    );
    scratch.write(
        "dotted.csv",
        "time,n\n25.02.2026 10:00,1\n25.03.2026 10:00,2\n",
    );
    scratch.write("clock.csv", "time,n\n09:00,1\n23:00,2\n");
    scratch.write("steps.csv", "time,n\n1,1\n2,2\n");
    let since = |file: &str| {
        scratch.query(
            &format!("run {file} -f raw --since 2026-03-02T10:30"),
            "select n",
        )
    };
    assert_eq!(since("pino.jsonl").silent(), "2\n");
    assert_eq!(since("dotted.csv").silent(), "2\n");
    since("clock.csv").said(2, &["--since needs a column `time` that holds times"]);
    since("steps.csv").said(1, &["is not a time since 1970"]);
    since("pino.jsonl --until 2026-03-01").said(2, &["--since is later than --until"]);
    scratch
        .query(
            "run pino.jsonl --since 2020-03-02T10:30 --until 90m -o page.html",
            "count",
        )
        .silent();
    assert_has(
        &scratch.read("page.html"),
        &["since 2020-03-02T10:30 until 90m before the run"],
    );
}

//! Times in a zone.

use crate::scratch::{Ended, Scratch};

/// Runs `query` on a CSV file whose column `t` has one value.
fn in_zone(zone: &str, value: &str, query: &str) -> Ended {
    let scratch = Scratch::new();
    scratch.write("in.csv", format!("t\n{value}\n"));
    scratch.query(&format!("run in.csv --timezone {zone}"), query)
}

#[test]
fn an_abbreviation_has_its_meaning_in_the_zone_or_else_its_only_usual_one() {
    for (zone, written, expected) in [
        (
            "Europe/Berlin",
            "2026-03-02 10:00:00 CET",
            "2026-03-02T09:00:00Z",
        ),
        (
            "Europe/Berlin",
            "2026-03-02 10:00:00 CEST",
            "2026-03-02T08:00:00Z",
        ),
        (
            "Europe/Berlin",
            "2025-10-26 02:30:00 CEST",
            "2025-10-26T00:30:00Z",
        ),
        (
            "Europe/Berlin",
            "2025-10-26 02:30:00 CET",
            "2025-10-26T01:30:00Z",
        ),
        (
            "America/Chicago",
            "2 Jul 2026 3:00 PM CDT",
            "2026-07-02T20:00:00Z",
        ),
        (
            "Europe/Moscow",
            "2012-01-01 12:00 MSK",
            "2012-01-01T08:00:00Z",
        ),
        (
            "Europe/Berlin",
            "2026-03-02 10:00:00 PST",
            "2026-03-02T18:00:00Z",
        ),
        (
            "Asia/Manila",
            "2026-03-02 10:00:00 PST",
            "2026-03-02T02:00:00Z",
        ),
        (
            "Asia/Kolkata",
            "2026-03-02 10:00:00 IST",
            "2026-03-02T04:30:00Z",
        ),
        (
            "Europe/Berlin",
            "2026-03-02 10:00 ROOM",
            "2026-03-02 10:00 ROOM",
        ),
    ] {
        assert_eq!(
            in_zone(zone, written, "select t").silent(),
            format!("t\n{expected}\n")
        );
    }
    let parsed = in_zone(
        "Europe/Berlin",
        "10h CEST 2026-07-02",
        "select t = parse_time(t, \"%Hh %Z %F\")",
    );
    assert_eq!(parsed.silent(), "t\n2026-07-02T08:00:00Z\n");
}

#[test]
fn a_zone_of_several_meanings_in_a_table_is_asked_for_where_it_is_read() {
    let unsettled = |query| in_zone("Europe/Berlin", "2026-03-02 10:00:00 IST", query);
    unsettled("select t").said(1, &["10:00:00 IST", "--timezone"]);
    assert_eq!(unsettled("count").silent(), "count\n1\n");
}

#[test]
fn every_year_of_four_digits_works_in_every_zone() {
    for zone in [
        "UTC",
        "Europe/Berlin",
        "America/Los_Angeles",
        "Pacific/Kiritimati",
    ] {
        for written in ["9999-12-31 23:59:59", "0001-01-01 00:00:00"] {
            let query = "select a = format_time(t, \"%F %T\"), b = parse_time(a, \"%F %T\") == from_unix(unix(t)), year(t)";
            let year: u32 = written[..4].parse().unwrap();
            assert_eq!(
                in_zone(zone, written, query).silent(),
                format!("a,b,year_t\n{written},true,{year}\n"),
                "{zone}"
            );
        }
    }
}

#[test]
fn parsing_an_hour_that_happens_twice_is_an_error() {
    in_zone(
        "Europe/Berlin",
        "26_10_2025_2",
        "select parse_time(t, \"%d_%m_%Y_%H\")",
    )
    .said(1, &["twice", "offset"]);
    in_zone("Europe/Berlin", "2025-10-26 02:30:00", "count").silent();
}

#[test]
fn local_times_have_their_offset_except_in_parquet() {
    let scratch = Scratch::new();
    scratch.write(
        "in.csv",
        "t\n2026-07-02T10:00:00.5Z\n2026-01-02T10:00:00Z\n",
    );
    let run = "run in.csv --timezone America/St_Johns --local-times";
    let out = scratch
        .query(&format!("{run} -f jsonl"), "sort by t select t, all = [t]")
        .silent();
    let row = |time: &str| format!("{{\"t\":\"{time}\",\"all\":[\"{time}\"]}}\n");
    assert_eq!(
        out,
        row("2026-01-02T06:30:00-03:30") + &row("2026-07-02T07:30:00.5-02:30")
    );
    scratch
        .query(&format!("{run} -o out.parquet"), "limit 1")
        .silent();
    assert_eq!(
        scratch.query("run out.parquet", "select t").silent(),
        "t\n2026-07-02T10:00:00.5Z\n"
    );
}

#[test]
fn a_w3c_log_is_in_utc_unless_it_says_that_its_times_are_local() {
    let scratch = Scratch::new();
    for (directive, expected) in [("#Time Format: Local", "09"), ("#Version: 1.0", "10")] {
        scratch.write(
            "a.log",
            format!("{directive}\n#Fields: date time action\n2026-03-02 10:00:00 DROP\n"),
        );
        let out = scratch
            .query("run a.log --timezone Europe/Berlin", "select time")
            .silent();
        assert_eq!(out, format!("time\n2026-03-02T{expected}:00:00Z\n"));
    }
}

#[test]
fn the_order_of_a_logs_records_tells_its_repeated_hour_apart() {
    let scratch = Scratch::new();
    let lines = |line: fn(&str) -> String| {
        ["01:50", "02:10", "02:50", "02:05", "02:50", "03:10"]
            .map(|clock| line(clock).repeat(4000))
            .concat()
    };
    scratch.write(
        "a.log",
        lines(|clock| format!("2025-10-26 {clock}:00 INFO up\n")),
    );
    scratch.write(
        "b.log",
        lines(|clock| format!("{{\"ts\":\"2025-10-26 {clock}:00\"}}\n")),
    );
    scratch.shell("gzip -k a.log").silent();
    for words in [
        "a.log -j 3",
        "a.log.gz",
        "b.log",
        "a.log --incremental --stats-dir h",
    ] {
        let query = r#"count by h = format_time(time, "%H %z") sort by h"#;
        assert_eq!(
            scratch
                .query(&format!("run {words} --timezone Europe/Berlin"), query)
                .silent(),
            "h,count\n01 +0200,4000\n02 +0100,8000\n02 +0200,8000\n03 +0100,4000\n",
            "{words}"
        );
    }
}

/// Lines of syslog with these times.
fn syslog(times: &[&str]) -> String {
    times
        .iter()
        .map(|time| format!("{time} h app[1]: m\n"))
        .collect()
}

#[test]
fn a_repeated_hour_is_told_apart_across_a_rotation_or_else_refused() {
    let scratch = Scratch::new();
    let log = |clocks: &[&str]| -> String {
        let line = |clock| format!("2025-10-26 {clock}:00 INFO up\n");
        clocks.iter().map(line).collect()
    };
    let query = r#"select t = format_time(time, "%R%z") sort by t"#;
    let run = |files: &str| scratch.query(&format!("run {files} --timezone Europe/Berlin"), query);
    let clocks = ["01:50", "02:10", "02:50", "02:05", "02:40", "03:10"];
    for cut in 1..clocks.len() {
        scratch.write("logs/a.log.1", log(&clocks[..cut]));
        scratch.write("logs/a.log", log(&clocks[cut..]));
        for files in [
            "logs",
            "logs/a.log logs/a.log.1",
            "logs --incremental --stats-dir h",
        ] {
            assert_eq!(
                run(files).silent(),
                "t\n01:50+0200\n02:05+0100\n02:10+0200\n02:40+0100\n02:50+0200\n03:10+0100\n",
                "{files}, cut at {cut}"
            );
        }
    }
    scratch.write("sparse.log", log(&["01:50", "02:10", "03:10"]));
    run("sparse.log").said(
        1,
        &["sparse.log:2", "02:10:00", "twice", "--timezone=+02:00"],
    );
    scratch.write("shuffled.log", log(&["02:50", "02:10", "02:40", "02:05"]));
    run("shuffled.log").said(1, &["twice"]);
    // It was last written before the clocks went back.
    scratch.write("live.log", log(&["01:50", "02:10"]));
    scratch
        .shell("touch -d 2025-10-26T00:11:00Z live.log")
        .silent();
    assert_eq!(run("live.log").silent(), "t\n01:50+0200\n02:10+0200\n");

    scratch.write("sys.log", syslog(&["Oct 26 02:10:00"]));
    let piped = |zone: &str, query: &str| {
        scratch.shell(&format!(
            "cat sys.log | $mrql run --timezone={zone} -e 'from syslog(year: 2025) {query}'"
        ))
    };
    piped("Europe/Berlin", "select time").said(1, &["<stdin>:1", "save the pipe"]);
    assert_eq!(piped("Europe/Berlin", "count").silent(), "count\n1\n");
    assert_eq!(
        piped("+02:00", "select time").silent(),
        "time\n2025-10-26T00:10:00Z\n"
    );
}

#[test]
fn a_log_with_no_year_counts_each_new_year() {
    let scratch = Scratch::new();
    let times = [
        "Nov  5 10:00:00",
        "Feb  1 10:00:00",
        "Jul  1 10:00:00",
        "Dec 30 10:00:00",
        "Jan  2 10:00:00",
    ];
    let years = "count by y = year(time) sort by y";
    for copies in [1, 20_000] {
        scratch.write(
            "a.log",
            times.map(|time| syslog(&[time]).repeat(copies)).concat(),
        );
        scratch.shell("touch -d 2026-01-03 a.log").silent();
        let expected = format!(
            "y,count\n2024,{copies}\n2025,{}\n2026,{copies}\n",
            3 * copies
        );
        for words in [
            "run a.log -j 3 --strict",
            "run a.log --timezone Europe/Berlin",
            "run a.log --incremental --stats-dir h",
        ] {
            let dated = scratch
                .query(words, years)
                .said(0, &["no year", "2024-11-05", "`year:`"]);
            assert_eq!(dated.out, expected, "{words}");
            let given = scratch.query(words, &format!("from syslog(year: 2024) {years}"));
            assert_eq!(given.silent(), expected, "{words}");
        }
        scratch.query("run a.log", "count by host").silent();
        let piped = format!("cat a.log | $mrql run -e 'from syslog(year: 2024) {years}'");
        scratch.shell(&piped).said(1, &["New Year", "plain file"]);
    }
}

#[test]
fn disorder_in_a_log_with_no_year_is_no_new_year() {
    let scratch = Scratch::new();
    for (times, years) in [
        (
            ["Dec 31 23:59:59", "Jan  1 00:00:00", "Dec 31 23:59:59"],
            "2025 2026 2025",
        ),
        (
            ["Jan  1 00:00:00", "Dec 31 23:59:59", "Jan  1 00:00:01"],
            "2025 2024 2025",
        ),
        (
            ["Sep  1 10:00:00", "Aug  1 10:00:00", "Aug 20 10:00:00"],
            "2025 2025 2025",
        ),
        (
            ["Mar  1 10:00:00", "Oct  1 10:00:00", "Feb 20 10:00:00"],
            "2025 2025 2026",
        ),
    ] {
        scratch.write("a.log", syslog(&times));
        let out = scratch.query("run a.log", "from syslog(year: 2025) select y = year(time)");
        assert_eq!(out.silent().replace('\n', " "), format!("y {years} "));
    }
    // The clock of a router is not set when it starts, and a time that has a year keeps it.
    let times = [
        "2019-03-02T10:00:00Z",
        "Sep  1 10:00:00",
        "Jan  1 00:00:09",
        "Sep  1 10:02:00",
    ];
    scratch.write("b.log", syslog(&times));
    scratch.shell("touch -d 2025-09-02 b.log").silent();
    assert_eq!(
        scratch.query("run b.log", "select y = year(time)").out,
        "y\n2019\n2025\n2025\n2025\n"
    );
}

#[test]
fn a_log_with_no_date_counts_each_midnight() {
    let scratch = Scratch::new();
    let line = |hour| format!("{hour}:00:00.000 INFO up\n");
    scratch.write(
        "a.log",
        ["09", "18", "03", "12", "21", "06"].map(line).concat(),
    );
    scratch
        .shell("touch -d 2026-03-04T06:00:00Z a.log")
        .silent();
    let days = scratch.query("run a.log", "count by d = date(time) sort by d");
    assert_eq!(
        days.said(0, &["no date", "2026-03-02T09"]).out,
        "d,count\n2026-03-02,2\n2026-03-03,3\n2026-03-04,1\n"
    );
}

#[test]
fn only_a_records_own_local_time_is_settled_by_the_order() {
    let scratch = Scratch::new();
    let run =
        |file: &str, query| scratch.query(&format!("run {file} --timezone Europe/Berlin"), query);
    let clocks = ["02:10:00+02:00", "02:50:00", "02:10:00", "02:10:00+02:00"];
    let lines = |line: fn(&str) -> String| clocks.map(line).concat();
    scratch.write(
        "a.jsonl",
        lines(|clock| {
            let others = r#""due":"2025-10-26T00:30:00Z","start":"2025-10-26 02:01:00""#;
            format!("{{\"ts\":\"2025-10-26T{clock}\",{others}}}\n")
        }),
    );
    scratch.write(
        "b.log",
        lines(|clock| format!("ts=2025-10-26T{clock} n=1\n")),
    );
    scratch.write(
        "c.log",
        lines(|clock| format!("2025-10-26T{clock} h app[1]: m\n")),
    );
    let expected = "t\n02:10+0200\n02:50+0200\n02:10+0100\n02:10+0200\n";
    for file in ["a.jsonl", "b.log", "c.log"] {
        let ended = run(file, r#"select t = format_time(time, "%R%z")"#);
        assert_eq!(ended.silent(), expected, "{file}");
    }
    for file in ["a.jsonl", "b.log"] {
        let ended = run(file, r#"select t = format_time(ts, "%R%z")"#);
        assert_eq!(ended.silent(), expected, "{file}");
    }
    assert_eq!(
        run("a.jsonl", "aggregate n = count(time), d = max(due)").silent(),
        "n,d\n4,2025-10-26T00:30:00Z\n"
    );
    run("a.jsonl", "select took = ts - start").said(1, &["a.jsonl:1", "start", "offset"]);
}

#[test]
fn a_log_that_ends_before_the_clocks_go_back_has_only_the_earlier_hour() {
    let scratch = Scratch::new();
    let line = |clock| format!("2025-10-26 {clock}:00 INFO up\n");
    scratch.write("a.log", ["02:10", "02:08", "02:20"].map(line).concat());
    let run = |words: &str, query| {
        scratch.query(
            &format!("run a.log --timezone Europe/Berlin {words}"),
            query,
        )
    };
    // A file that is older than its records says nothing of them.
    for (written, last) in [("2025-10-26T00:21:00Z", "00:20"), ("1980-01-01", "01:20")] {
        scratch.shell(&format!("touch -d {written} a.log")).silent();
        assert_eq!(
            run("", "aggregate t = max(time)").silent(),
            format!("t\n2025-10-26T{last}:00Z\n")
        );
    }
    scratch.write("a.log", line("02:10"));
    assert_eq!(
        run("--incremental --stats-dir h", "count").silent(),
        "count\n1\n"
    );
}

#[test]
fn a_clock_that_was_briefly_wrong_starts_no_year() {
    let scratch = Scratch::new();
    let query = "where month(time) == 6 count by y = year(time)";
    for wrong in ["Jan  1 01:05:00", "Dec 31 19:00:10", "Feb 14 10:11:59"] {
        for copies in [1, 20_000] {
            let times = [
                "Jun  2 10:00:00",
                wrong,
                "Jun  3 10:05:00",
                wrong,
                "Jun  3 11:00:00",
            ];
            scratch.write(
                "a.log",
                times.map(|time| syslog(&[time]).repeat(copies)).concat(),
            );
            scratch.shell("touch -d 2026-06-04 a.log").silent();
            for source in ["", "from syslog(year: 2026)"] {
                let ended = scratch.query("run a.log -j 2", &format!("{source} {query}"));
                assert_eq!(
                    ended.said(0, &[]).out,
                    format!("y,count\n2026,{}\n", 3 * copies),
                    "{wrong} {source}"
                );
            }
        }
    }
}

#[test]
fn the_clocks_change_in_the_year_or_on_the_day_that_a_time_is_given() {
    let scratch = Scratch::new();
    let first = |lines: String, written: &str| {
        scratch.write("a.log", lines);
        scratch.shell(&format!("touch -d {written} a.log")).silent();
        scratch.query(
            "run a.log --timezone Europe/Berlin",
            "aggregate t = min(time)",
        )
    };
    let from = |start| {
        syslog(&[
            start,
            "Jul  1 10:00:00",
            "Nov  1 10:00:00",
            "Mar 31 10:00:00",
        ])
    };
    let ended = first(from("Mar 29 02:10:00"), "2026-04-01");
    assert_eq!(ended.said(0, &["no year"]).out, "t\n2025-03-29T01:10:00Z\n");
    first(from("Mar 30 02:10:00"), "2026-04-01").said(1, &["a.log:1", "2025-03-30", "never"]);
    for (zone, hour) in [("", "11"), ("Z", "12")] {
        let line = |hour| format!("{hour}:00:00.000{zone} INFO up\n");
        let ended = first(
            ["12", "20", "06", "13"].map(line).concat(),
            "2026-03-29T14:00:00Z",
        );
        assert_eq!(
            ended.said(0, &["no date"]).out,
            format!("t\n2026-03-28T{hour}:00:00Z\n")
        );
    }
}

#[test]
fn an_incremental_run_counts_the_laps_of_a_long_log_as_a_plain_one_does() {
    let scratch = Scratch::new();
    let days = ["09", "18", "03", "12", "21", "06"].map(|hour| format!("{hour}:00:00.000 INFO"));
    let years =
        ["Nov", "Feb", "May", "Aug", "Nov", "Jan"].map(|month| format!("{month}  2 10:00:00 h a:"));
    for (name, starts) in [("days.log", days), ("years.log", years)] {
        let lines = starts.map(|start| format!("{start} {}\n", "x".repeat(500)).repeat(3000));
        scratch.write(name, lines.concat());
        scratch
            .shell(&format!("touch -d 2026-01-04T06:00:00Z {name}"))
            .silent();
        for query in ["count", "count by time sort by time"] {
            let run = |words| {
                scratch
                    .query(&format!("run {name} {words}"), query)
                    .said(0, &[])
                    .out
            };
            assert_eq!(run("--incremental --stats-dir h"), run(""), "{name}");
        }
    }
}

#[test]
fn converting_a_time_in_a_zone_of_several_meanings_asks_for_the_zone() {
    let query = r#"select t = time(replace(t, "_", " "))"#;
    in_zone("UTC", "2026-03-02_10:00:00_CST", query).said(1, &["in.csv:2", "CST", "--timezone"]);
    in_zone("America/Chicago", "2026-03-02_10:00:00_CST", query).silent();
}

#[test]
fn a_source_may_have_its_own_zone_and_a_zone_of_several_meanings_is_refused() {
    let scratch = Scratch::new();
    scratch.write("a.log", "2026-03-02 10:00:00 INFO up\n");
    let query = r#"from applog("a.log", timezone: "Asia/Tokyo") select time"#;
    assert_eq!(
        scratch.query("run", query).silent(),
        "time\n2026-03-02T01:00:00Z\n"
    );
    scratch.write("b.log", "2026-03-02 10:00:00 CST INFO up\n");
    scratch
        .query("run b.log", "select time")
        .said(1, &["CST", "--timezone"]);
    scratch
        .query("run b.log --timezone America/Chicago", "select time")
        .silent();
}

#[test]
fn times_with_no_offset_meet_the_present_only_in_a_known_zone() {
    let scratch = Scratch::new();
    scratch.write("local.log", "2026-03-02 10:00:00 INFO up\n");
    scratch.write("utc.log", "2026-03-02T10:00:00Z INFO up\n");
    let run = |zone: &str, words: &str, query: &str| {
        scratch.shell(&format!("TZ={zone} $mrql run {words} -e '{query}'"))
    };
    let recent = "where time < now() select time";
    scratch.write("local.csv", "time\n2026-03-02 10:00:00\n");
    scratch.write("dotted.csv", "time\n22.03.2026 10:00:00\n");
    scratch.write(
        "mixed.csv",
        "time\n2026-03-02T10:00:00Z\n2026-03-02T10:00:00\n",
    );
    scratch.write("local.jsonl", "{\"time\": \"2026-03-02T10:00:00\"}\n");
    for file in [
        "local.log",
        "local.csv",
        "dotted.csv",
        "mixed.csv",
        "local.jsonl",
    ] {
        run("Asia/Tokyo", &format!("{file} -o out.csv"), recent).said(1, &["--timezone local"]);
    }
    assert_eq!(
        run("Asia/Tokyo", "local.log --timezone local", recent).silent(),
        "time\n2026-03-02T01:00:00Z\n"
    );
    for (zone, file, query) in [
        ("UTC", "local.log", recent),
        ("Asia/Tokyo", "utc.log", recent),
        ("Asia/Tokyo", "local.log", "select time"),
    ] {
        assert_eq!(
            run(zone, file, query).silent(),
            "time\n2026-03-02T10:00:00Z\n"
        );
    }
}

#[test]
fn days_follow_the_calendar_and_hours_do_not() {
    let scratch = Scratch::new();
    scratch.write("in.csv", "d,t,n\n2026-10-24,2026-10-24 12:00,2\n");
    for (value, expected) in [
        ("d + (1w)", "2026-10-31"),
        ("d + -1d", "2026-10-23"),
        ("n * 1d + d", "2026-10-26"),
        ("d - (1w + 1d)", "2026-10-16"),
        ("later(d, $step)", "2026-10-27"),
        ("d + 48h", "2026-10-25T22:00:00Z"),
        ("t + 1d", "2026-10-25T11:00:00Z"),
        ("t + 2.0 * 1d", "2026-10-26T11:00:00Z"),
        ("t + 1d * (4 / 2)", "2026-10-26T11:00:00Z"),
        ("t + 1.5 * 1d", "2026-10-25T22:00:00Z"),
        ("t + 24h", "2026-10-25T10:00:00Z"),
        ("t + 1.5d", "2026-10-25T22:00:00Z"),
        ("add_months(t, -8)", "2026-02-24T11:00:00Z"),
        ("add_months(d + 1w, 4)", "2027-02-28"),
        ("$step == 72h", "true"),
    ] {
        let query = format!("param step = 1h fn later(a, b) = a + b select x = {value}");
        let ended = scratch.query("run in.csv --timezone Europe/Berlin --set step=3d", &query);
        assert_eq!(ended.silent(), format!("x\n{expected}\n"), "{value}");
    }
}

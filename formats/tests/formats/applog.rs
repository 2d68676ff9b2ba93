//! Application logs, whose layouts are learnt.

use crate::agreement::{config, damaged, read_every_way};
use crate::reading::{Input, gzip, input};
use jiff::tz::TimeZone;
use proptest::prelude::*;
use serde_json::json;

fn applog(text: impl AsRef<[u8]>) -> Input {
    input("a.log", text).format("applog").with("year", "2026")
}

fn levels(text: &str) -> String {
    applog(text)
        .select("level")
        .rows()
        .concat()
        .replace(['[', '"'], "")
        .replace(']', " ")
        .trim_end()
        .to_owned()
}

/// Each is a warning at 10:00:07 UTC on 2 March 2026 that says `it is slow`.
const LAYOUTS: &str = "\
2026-03-02 10:00:07,000 WARN [pool 1] demo.App - it is slow
2026-03-02 10:00:07.000  WARN 12 --- [           main] o.s.b.Application      : it is slow
2026-03-02T11:00:07.000+01:00  WARN 12 --- [demo] [io-8080-exec-1] c.e.Web : it is slow
2026-03-02 10:00:07,000 - WARN  [Peer[id=1]/0:0:0:2181:Election@774] - it is slow
2026-03-02 10:00:07,000 - app.web - WARNING - it is slow
2026-03-02 10:00:07,000:app.web:WARNING:it is slow
2026-03-02 10:00:07,000-app-WARNING-it is slow
2026-03-02 10:00:07.000 +00:00 [WRN] it is slow
2026-03-02 10:00:07.0000|WARN|Demo.Program|it is slow
2026-03-02 10:00:07.000 +0000 UTC WARN it is slow
2026-03-02 10:00:07;WARN;it is slow
2026-03-02 10:00:07,warn,it is slow
2026-03-02 10:00:07 <Warning> it is slow
2026-03-02 10:00:07 *WARN* it is slow
2026-03-02 10:00:07 level=warn it is slow
2026-03-02 10:00:07.000 warn: Demo.Worker: it is slow
2026-03-02 10:00:07.000 W  it is slow
2026-03-02 10:00:07 web-1 app[12]: WARN it is slow
2026-03-02 11:00:07.000 CET [40] ann@db WARNING:  it is slow
2026-03-02 07:00:07 -03::@:[40]:WARNING:  it is slow
2026-03-02T10:00:07.000000Z 0 [Warning] [MY-010068] [Server] it is slow
2026-03-02T10:00:07.000Z\twarn\tdemo/main.go:12\tit is slow
2026-03-02T10:00:07.000000Z  WARN demo::web: it is slow
2026-03-02T05:00:07-0500 [warn]: it is slow
2026-03-02_10-00-07 WARN it is slow
2026-03-02-10.00.07.000000 WARN it is slow
2026/03/02 10:00:07 [warn] 12#12: it is slow
2026/3/2 10:00:07 WARN it is slow
2026.03.02 10:00:07.000000 [ 12 ] {} <Warning> Demo.Server: it is slow
2026-Mar-02 10:00:07 WARN it is slow
20260302 100007 WARN it is slow
20260302T100007Z WARN it is slow
20260302-10:0:7:0|WARN|it is slow
260302 10:00:07 [Warning] it is slow
02.03.2026 10:00:07 WARN it is slow
02-Mar-2026 10:00:07.000 WARNING [main] demo.App - it is slow
2 March 2026 10:00:07 WARN it is slow
Mar 2, 2026 10:00:07 AM WARN it is slow
Mar  2 10:00:07.000 [warn] it is slow
Mon, 02 Mar 2026 10:00:07 GMT WARN it is slow
Mon Mar  2 10:00:07 UTC 2026 WARN it is slow
26/03/02 10:00:07 WARN executor.Executor: it is slow
03-02 10:00:07.000  1702  2395 W demo.Tag: it is slow
1772445607.000 WARN it is slow
1772445607000000000 WARN it is slow
20260302-100007 WARN it is slow
10:00:07 02.03.2026 WARN it is slow
[11:00:07 CET Mon Mar 2 2026] WARN it is slow
[12:34:0302/100007.000000:WARNING:main.cc(40)] it is slow
  1234:20260302:100007.000 WARN it is slow
2026-03-02 10:00:07 WARN⏎it is slow
1772445607000 WARN it is slow
1.772445607e+09\twarn\tit is slow
2026-03-02 10:00:07 worker [3] WARN: it is slow
####<Mar 2, 2026 10:00:07,000 AM UTC> <Warning> it is slow
[2026-03-02 10:00:07] production.WARNING: it is slow
[2026-03-02 10:00:07,000: WARNING/MainProcess] it is slow
[2026-03-02 10:00:07.000] [demo] [warning] it is slow
[2026-03-02 10:00:07 +0000] [12] [WARNING] it is slow
[2026-03-02T10:00:07Z WARN  demo::web] it is slow
[2026-03-02T10:00:07,000][WARN ][o.e.n.Node    ] [node-1] it is slow
[2026-03-02][10:00:07][demo][WARN] it is slow
[2026-03-02 10:00:07] [Server thread/WARN]: it is slow
[Mon Mar 02 10:00:07.000000 2026] [core:warn] [pid 7:tid 8] it is slow
[02/Mar/2026 10:00:07] WARNING it is slow
[02-Mar-2026 11:00:07 Europe/Berlin] WARNING: it is slow
[W 2026-03-02 10:00:07.000 ServerApp] it is slow
[WARN] [2026-03-02 10:00:07] it is slow
[demo] 2026/03/02 - 10:00:07 | WARN | it is slow
W, [2026-03-02T10:00:07.000000 #12]  WARN -- : it is slow
W0302 10:00:07.000000      12 main.go:40] it is slow
W20260302 10:00:07.000000 12 main.cc:40] it is slow
WARN  [Service Thread] 2026-03-02 10:00:07,000 Gc.java:284 - it is slow
WARNING:2026-03-02 10:00:07,000:it is slow
WARNING:root:2026-03-02 10:00:07 it is slow
WARN[2026-03-02T10:00:07Z] it is slow
WARN [03-02|10:00:07.000] it is slow
 WARN 2026-03-02 10:00:07 it is slow
web-1 12 2026-03-02 10:00:07 WARN it is slow
api.log.2026-03-01_13:53:08 2026-03-02 10:00:07.000 25746 WARNING it is slow
12:M 02 Mar 2026 10:00:07.000 # it is slow
\x1b[2m2026-03-02T10:00:07Z\x1b[0m \x1b[33m WARN\x1b[0m it is \x1b[1mslow\x1b[0m
Mar 02, 2026 10:00:07 AM demo.App run⏎WARNING: it is slow";

fn layouts() -> impl Iterator<Item = String> {
    LAYOUTS.lines().map(|line| line.replace('⏎', "\n") + "\n")
}

#[test]
fn every_layout_gives_the_same_record() {
    let expected = json!(["2026-03-02T10:00:07Z", "warn", "it is slow"]).to_string();
    let read = |line: &String| {
        applog(line.repeat(2))
            .try_read()
            .map(|read| read.rows)
            .map_err(|error| error.to_string())
    };
    let wrong = layouts()
        .map(|line| (read(&line), line))
        .filter(|(rows, _)| *rows != Ok(vec![expected.clone(); 2]));
    let wrong: Vec<_> = wrong
        .map(|(rows, line)| format!("{line}{rows:?}"))
        .collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn every_layout_is_found_with_no_format_given() {
    for line in layouts() {
        let log = input(
            "a.log",
            format!("{line}\tat demo.App.run(App.java:1)\n{line}"),
        );
        let source = log.open();
        assert_eq!(source.description(), "applog", "{line}");
    }
}

#[test]
fn a_line_with_no_time_joins_the_record_before_it() {
    let trace = "failed\nCaused by: late since 2026-03-01 09:00:00\n\n\t2026-03-01 09:00:00 row";
    let text = format!("2026-03-02 10:00:00 ERROR {trace}\n\n2026-03-02 10:00:01 INFO up");
    let first = json!([trace, format!("2026-03-02 10:00:00 ERROR {trace}"), 1]).to_string();
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let utf16: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [
        text.clone().into_bytes(),
        text.replace('\n', "\r").into_bytes(),
        windows.into_bytes(),
        utf16,
        gzip(&text),
    ] {
        let rows = applog(bytes).select("message line _line").rows();
        assert_eq!(rows, [&first, r#"["up","2026-03-02 10:00:01 INFO up",6]"#]);
    }
}

#[test]
fn lines_before_the_first_record_are_reported() {
    let read = applog(" _  _\n| || |\n\n2026-03-02 10:00:00 INFO up\n").read();
    assert_eq!((read.bad_lines(), read.rows.len()), (vec![1, 2], 1));
    assert_eq!(
        applog(
            "banner\n".repeat(5)
                + &"\tat x.y(Z.java:1) in a long line\n".repeat(900)
                + "2026-03-02 10:00:00 INFO up"
        )
        .rows()
        .len(),
        1
    );
}

#[test]
fn a_word_in_the_message_is_never_the_level() {
    for (messages, expected) in [
        ("ERROR count is 0|all is well|still well", "null null null"),
        ("error reading a|error reading b", "null null"),
        ("Error reading a|Warning signs", "null null"),
        (
            "user saw ERROR page|user saw INFO page|user left",
            "null null null",
        ),
        ("got [error] back|sent it|done", "null null null"),
        (
            "INFO up|AUDIT saw ERROR|retrying after ERROR",
            "info null null",
        ),
        (
            "INFO up|INFO ERROR: none|WARN [error] seen",
            "info info warn",
        ),
        ("[error] INFO a|[main] WARN b", "info warn"),
        (
            "[1] LOG:  up|[2] ann@db ERROR:  a|[2] ann@db STATEMENT:  ERROR: b",
            "info error null",
        ),
        (
            "billing worker INFO up|auth mailer ERROR down",
            "info error",
        ),
        ("I  NET up|W  NET slow|D1 NET deep", "info warn null"),
        (
            "a=1 b=2 c=3 INFO: up|a=1 b=2 c=3 d=4 INFO: up|a=1 WARN: slow",
            "info info warn",
        ),
        (
            "http GET /a|error down|info up|info up",
            "null error info info",
        ),
        (
            "Default route a|Default route b|Info sent|done",
            "null null null null",
        ),
        ("up|[ERROR] down|up again", "null error null"),
    ] {
        let text: String = messages
            .split('|')
            .map(|message| format!("2026-03-02 10:00:00 {message}\n"))
            .collect();
        assert_eq!(levels(&text), expected, "{messages}");
    }
}

#[test]
fn levels_have_one_spelling() {
    let words =
        "FINEST Verbose DBG FINE INFORMATION NOTICE WARNING SEVERE ERR CRIT ALERT EMERG PANIC";
    let text: String = words
        .split(' ')
        .map(|word| format!("2026-03-02 10:00:00 [{word}] a\n"))
        .collect();
    assert_eq!(
        levels(&text),
        "trace trace debug debug info notice warn error error fatal fatal fatal fatal"
    );
}

#[test]
fn each_file_and_each_program_in_one_has_its_own_layout() {
    let mixed = "2026-03-02 10:00:00,000 INFO a\nE0302 10:00:01.000000 1 a.go:1] b\n2026-03-02 10:00:02 UTC [1] FATAL:  c\n";
    let log = applog(mixed.repeat(2))
        .and("b.log", "1:M 02 Mar 2026 10:00:03.000 * d\n")
        .and("c.log", "");
    let rows = log.select("level").rows().concat();
    assert_eq!(
        rows,
        r#"["info"]["error"]["fatal"]"#.repeat(2) + r#"["notice"]"#
    );
}

#[test]
fn a_program_that_the_sample_did_not_show_starts_records_of_its_own() {
    let later = "E0302 10:00:01.000000 1 a.go:1] b\n::1 - - [02/Mar/2026:10:00:02 +0000] \"GET /\" 200 1\nsee you at [2026-03-02 10:00:03]\n";
    let text = "[2026-03-02 10:00:00] INFO a\n".repeat(1000) + later;
    assert!(levels(&text).ends_with("info error null"));
}

#[test]
fn day_and_month_are_never_guessed() {
    let log = |dates: &[&str]| {
        dates
            .iter()
            .map(|date| format!("{date} 10:00:00 INFO a\n"))
            .collect::<String>()
    };
    let first_day = |input: Input| input.select("time").rows()[0][2..12].to_owned();
    let open = log(&["02/03/2026"]);
    applog(&open).fails_with(&["a.log", "02/03/2026 10:00:00", "date_format"]);
    applog(log(&["02/03/26"])).fails_with(&["date_format"]);
    applog(log(&["02-03"])).fails_with(&["date_format"]);
    assert_eq!(levels(&open), "info");
    assert_eq!(
        first_day(applog(&open).with("date_format", "%d/%m/%Y")),
        "2026-03-02"
    );
    assert_eq!(
        first_day(applog(&open).with("date_format", "%m/%d/%Y %H:%M:%S")),
        "2026-02-03"
    );
    assert_eq!(
        first_day(applog(log(&["02-03"])).with("date_format", "%d-%m")),
        "2026-03-02"
    );
    assert_eq!(
        first_day(applog(open.repeat(20_000) + &log(&["02/13/2026"]))),
        "2026-02-03"
    );
    assert_eq!(
        first_day(applog(&open).and("b.log", log(&["13/03/2026"]))),
        "2026-03-02"
    );
    assert_eq!(first_day(applog(log(&["03/03/2026"]))), "2026-03-03");
}

#[test]
fn six_digits_are_read_in_the_order_that_ascends() {
    let day = |date: &str| format!("{date} 10:00:00 INFO a\n");
    let first_day = |input: Input| input.select("time").rows()[0][2..12].to_owned();
    for (first, later, expected) in [
        ("310326", "010426", "2026-03-31"),
        ("020326", "030326", "2026-03-02"),
        ("260331", "260401", "2026-03-31"),
        ("081109", "081110", "2008-11-09"),
        ("260401", "260328", "2026-04-01"),
        ("260302", "260302", "2026-03-02"),
    ] {
        for lines in [1, 30_000] {
            let log = applog(day(first).repeat(lines) + &day(later));
            assert_eq!(first_day(log), expected, "{first} {lines}");
        }
        assert_eq!(
            first_day(applog(day(first)).and("b.log", day(later))),
            expected
        );
    }
}

#[test]
fn a_time_means_the_same_in_a_log_and_in_a_table() {
    for written in [
        "2026-03-02 05:00:07 EST",
        "2026-03-02 11:00:07 Europe/Berlin",
        "2026-03-02 11:00:07 +0100 CET",
        "2026-03-02 11:00:07 UTC+1",
        "2026-03-02 10:00:07 Z",
        "2026-03-02t10:00:07z",
        "2026-03-02\u{a0}10:00:07",
        "2026-03-02-10.00.07.000000",
        "20260302T100007Z",
        "Mon Mar  2 02:00:07 PST 2026",
        "mon 2 mar 2026 10:00:07 utc",
        "02-MAR-26 10.00.07 AM",
        "Mar 2, 2026 @ 10:00:07",
        "Mar 2, 2026 at 7:00:07\u{202f}PM JST",
        "10:00:07 02.03.2026",
    ] {
        let log = applog(format!("{written} WARN a\n"));
        let table = input("a.csv", format!("time,n\n\"{written}\",1\n"));
        for input in [log, table] {
            assert_eq!(
                input.select("time").rows(),
                [r#"["2026-03-02T10:00:07Z"]"#],
                "{written}"
            );
        }
    }
}

#[test]
fn a_date_format_describes_a_time_in_no_known_spelling() {
    let log = || applog("2026年03月02日 10时00分 WARN a\n");
    log().fails_with(&["do not begin with a time", "regex"]);
    assert_eq!(
        log().with("date_format", "%Y年%m月%d日 %H时%M分").rows(),
        [r#"["2026-03-02T10:00:00Z","warn","a"]"#]
    );
}

#[test]
fn a_date_format_overrules_a_reading_of_bare_digits_or_of_half_a_time() {
    for (time, format) in [
        ("020326 100000", "%d%m%y %H%M%S"),
        ("2603021000", "%y%m%d%H%M"),
        ("10:00:00 02~03~26", "%T %d~%m~%y"),
    ] {
        let log = applog(format!("{time} WARN a\n")).with("date_format", format);
        assert_eq!(
            log.rows(),
            [r#"["2026-03-02T10:00:00Z","warn","a"]"#],
            "{time}"
        );
    }
}

#[test]
fn a_date_follows_the_time_of_day_only_if_it_does_in_nearly_all_records() {
    applog("10:00:00 02/03/2026 INFO a\n").fails_with(&["day or the month"]);
    let rows = applog("10:00:00 2026-03-01 is saved\n10:00:01 done\n")
        .select("message")
        .rows();
    assert_eq!(rows, [r#"["2026-03-01 is saved"]"#, r#"["done"]"#]);
}

#[test]
fn a_label_may_stand_before_the_time_of_a_long_record() {
    let record = "# Time: 2026-03-02T10:00:00Z\n# User: ann\nSELECT 1;";
    let rows = applog(format!("{record}\n").repeat(3)).rows();
    assert_eq!(
        rows,
        [r##"["2026-03-02T10:00:00Z",null,"# User: ann\nSELECT 1;"]"##; 3]
    );
}

#[test]
fn a_padded_id_and_a_kitchen_clock_start_records() {
    assert_eq!(
        applog("123456:20260302:100007.000 a\n     7:20260302:100008.000 b\n")
            .rows()
            .len(),
        2
    );
    let rows = applog("9:05AM INF a\n12:30PM ERR b\n")
        .select("time level")
        .rows();
    assert!(
        rows[0].ends_with(r#"T09:05:00Z","info"]"#) && rows[1].ends_with(r#"T12:30:00Z","error"]"#),
        "{rows:?}"
    );
}

#[test]
fn a_zone_that_could_be_several_needs_the_runs_own() {
    let mut log = applog("2026-03-02 10:00:00 CST [1] LOG:  up\n").select("time");
    assert_eq!(log.rows(), ["[null]"]);
    log.settings.timezone = TimeZone::get("Asia/Shanghai").unwrap();
    assert_eq!(log.rows(), [r#"["2026-03-02T02:00:00Z"]"#]);
}

#[test]
fn a_missing_year_or_day_comes_from_the_time_of_the_file() {
    let log = input("a.log", "I1231 23:00:00.000000 1 a.go:1] a\n")
        .and("b.log", "23:00:00 INFO a\n01:00:00 INFO b\n");
    let seconds = "2026-01-02T02:00:00Z"
        .parse::<jiff::Timestamp>()
        .unwrap()
        .as_second();
    let written = std::time::UNIX_EPOCH + std::time::Duration::from_secs(seconds as u64);
    for name in ["a.log", "b.log"] {
        std::fs::File::open(log.path(name))
            .unwrap()
            .set_modified(written)
            .unwrap();
    }
    let expected = [
        "2025-12-31T23:00:00Z",
        "2026-01-01T23:00:00Z",
        "2026-01-02T01:00:00Z",
    ];
    assert_eq!(
        log.format("applog").select("time").rows(),
        expected.map(|time| json!([time]).to_string())
    );
}

#[test]
fn a_record_that_never_ends_meets_the_limit() {
    for chunk_bytes in [100, 1 << 20] {
        let mut log = applog("2026-03-02 10:00:00 INFO a\n".repeat(2) + &"\tat x\n".repeat(500));
        (log.settings.reading.max_record_bytes, log.chunk_bytes) = (1000, chunk_bytes);
        log.fails_with(&["a.log:2", "longer than 1000 bytes"]);
    }
}

#[test]
fn text_with_a_few_times_in_it_has_no_layout() {
    for text in [
        "Minutes\nWe met on 2026-03-02 10:00 at last\nand talked\n",
        "1700000000\n12\n13\n",
        "a 1:2:3 b\n",
    ] {
        let log = input("a.log", text);
        assert_ne!(log.open().description(), "applog", "{text}");
    }
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn records_are_read_as_they_were_written(
        layout in prop::sample::select(layouts().collect::<Vec<_>>()),
        traces in prop::collection::vec("(\n(\tat [a-zé.]{1,70}|Caused by: [a-z]{1,9} ERROR|  File 10:00:00)){0,4}", 2..30),
        chunk_bytes in 1..600usize,
    ) {
        let text: String = traces.iter().map(|trace| format!("{}{trace}\n", layout.trim_end())).collect();
        let row = |trace| json!(["2026-03-02T10:00:07Z", "warn", format!("it is slow{trace}")]).to_string();
        prop_assert_eq!(read_every_way(applog(text), chunk_bytes), Ok(traces.iter().map(row).collect()));
    }

    #[test]
    fn no_line_of_a_damaged_log_is_lost(
        text in damaged(prop_oneof![prop::sample::select(LAYOUTS.lines().collect::<Vec<_>>()).prop_map(str::to_owned), "\tat [a-z]{1,9}"]),
        chunk_bytes in 1..600usize,
    ) {
        let text = format!("2026-03-02 10:00:00 INFO up\n{text}");
        let rows = read_every_way(applog(&text).with("date_format", "%y/%m/%d").select("line time level message"), chunk_bytes);
        let records = rows.unwrap().into_iter().map(|row| serde_json::from_str::<serde_json::Value>(&row).unwrap());
        let read: String = records.map(|row| row[0].as_str().unwrap().to_owned()).collect();
        prop_assert_eq!(read.replace(char::is_whitespace, ""), text.replace(char::is_whitespace, ""));
    }
}

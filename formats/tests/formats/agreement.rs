//! The quick readers agree with the `csv` crate, `serde_json` and the plain parsers, wherever chunks end.

use crate::reading::{Input, gzip, input};
use mrql_values::Level;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::Value as Json;

/// The same cases on every run, unless `PROPTEST_CASES` asks for a longer search.
pub fn config() -> Config {
    match std::env::var_os("PROPTEST_CASES") {
        Some(_) => Config {
            failure_persistence: None,
            ..Config::default()
        },
        None => Config {
            cases: 40,
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..Config::default()
        },
    }
}

/// The rows, bad rows and rejected lines, or else the error, which must be the same in every way of reading.
pub fn read_every_way(mut input: Input, chunk_bytes: usize) -> Result<Vec<String>, String> {
    let mut read = |level, chunk_bytes, threads| {
        (input.level, input.chunk_bytes, input.threads) = (level, chunk_bytes, threads);
        let read = input.try_read().map_err(|error| error.to_string())?;
        let mut rejects = Vec::new();
        read.summary.write_rejects(&mut rejects).unwrap();
        Ok((
            read.rows,
            read.summary.bad_rows,
            read.summary.first_bad,
            rejects,
        ))
    };
    let plain = read(None, 1 << 20, 1);
    assert_eq!(read(Some(Level::Best), 1 << 20, 1), plain);
    assert_eq!(read(Some(Level::Best), chunk_bytes, 3), plain);
    assert_eq!(read(Some(Level::Best), chunk_bytes / 4, 1), plain);
    assert_eq!(read(Some(Level::Middle), chunk_bytes * 5, 1), plain);
    assert_eq!(read(Some(Level::Baseline), chunk_bytes * 3, 1), plain);
    assert_eq!(read(Some(Level::Portable), chunk_bytes * 2, 1), plain);
    assert_eq!(read(None, chunk_bytes, 1), plain);
    plain.map(|(rows, ..)| rows)
}

/// Lines like these, a few with a character dropped, changed or added.
pub fn damaged(line: impl Strategy<Value = String>) -> impl Strategy<Value = String> {
    let damage = prop::option::weighted(
        0.3,
        (
            any::<prop::sample::Index>(),
            0..2usize,
            "[\"\\\\ ,:?0x\\[\\]{}é\t\r\n-]?",
        ),
    );
    let line = (line, damage, "\r?\n").prop_map(|(line, damage, end)| {
        let mut characters: Vec<_> = line.chars().chain([' ']).collect();
        if let Some((index, dropped, added)) = damage {
            let at = index.index(characters.len());
            characters.splice(at..at + dropped, added.chars());
        }
        characters.pop_if(|last| *last == ' ');
        String::from_iter(characters) + &end
    });
    prop::collection::vec(line, 1..50).prop_map(|lines| lines.concat())
}

const WEBLOG: &str = concat!(
    r#"(192\.0\.2\.[0-9]{1,3}|192\.0\.2\.1|a\.org:80 ::1|192\.0\.2\.1:80|10\.0\.0\.1, 10\.0\.0\.2) - (-|-|-|ann) "#,
    r#"\[0[12]/Mar/2024:[01][0-9]:00:[0-5]0 [+-]0[01]00\] "((GET|GET|POST|PUT) /[a-z?é]{0,70} HTTP/1\.1|-|GET /)" "#,
    r#"[2-5]0[0-4] ([0-9]{1,10}|-)( "(-|http://a/)" "(-|[a-z (]{0,80}|a\\"b)"){0,1}( "-"| rt=1|||)"#,
);

const OBJECT: &str = concat!(
    r#"\{("b":null,)?("a": ?(-?[1-9][0-9]{0,9}|0\.[0-9]{1,9}|null),)?("c":0\.[0-9]{1,9},)?("text":"([a-zé ]|\\"|\\n|\\u00e9){0,20}",)?"#,
    r#"("a_key_that_is_rather_long": ?\[(true, false|"x"|\{\}|)\],)?"user" ?:(\{"id":[1-9][0-9]{0,3}(,"x":1e3)?\}|null|\{\})\}"#,
);

/// One layout, with any value, valid or not, in each place.
fn laid_out() -> impl Strategy<Value = String> {
    let value = r#"-?[0-9]{1,3}(\.[0-9]{0,2}){0,2}(e1)?|[1-9]\.[0-9]{40,60}|"[a-z\\\t]{0,3}"|"[a-z]{40,70}"|null|\[1\]|\{"id":1\}"#;
    let usual = ["1", "\"x\"", "{\"id\":2}"]
        .map(|usual| prop_oneof![4 => Just(usual.to_owned()), 1 => value]);
    usual.prop_map(|[a, text, user]| {
        format!(
            r#"{{"a":{a}, "{}":0,"text":{text},"user":{user}}}"#,
            "k".repeat(50)
        )
    })
}

const LOG_LINES: [&str; 7] = [
    "2026-03-02 10:00:00,120 ERROR down",
    "\tat a.B.c(B.java:1)",
    r#"{"ts":1772445602,"level":"info","msg":"up","n":1.5}"#,
    "ts=2026-03-02T10:00:01Z lvl=warn msg=late n=7 status=slow",
    r#"192.0.2.1 - - [02/Mar/2026:10:00:04 +0000] "GET / HTTP/1.1" 404 12"#,
    "Mar  2 10:00:00 h cron[2]: ran",
    "2026-03-02T10:00:09Z stderr F lost",
];

proptest! {
    #![proptest_config(config())]

    #[test]
    fn json_lines_of_one_layout_read_as_the_plain_parser_has_them(text in damaged(laid_out()), chunk_bytes in 1..2000usize) {
        let text = format!("{text}\n{{}}");
        let valid = text.split('\n').filter(|line| serde_json::from_str(line).is_ok_and(|json: Json| json.is_object())).count();
        for columns in ["a text user.id", "user user.id"] {
            prop_assert_eq!(read_every_way(input("a.jsonl", &text).skipping().select(columns), chunk_bytes).unwrap().len(), valid);
        }
    }

    #[test]
    fn strings_under_keys_in_any_order_read_as_the_plain_parser_has_them(
        text in damaged(r#"\{("(a|b|c|_SYSTEMD_UNIT|_SYSTEMD_USER_UNIT|k[0-9])":"[a-zé:,]{0,40}",){0,4}"z":"x"\}"#),
        chunk_bytes in 1..2000usize,
    ) {
        let log = || input("a.jsonl", format!("{{}}\n{}", text.repeat(2))).skipping();
        prop_assert!(read_every_way(log(), chunk_bytes).is_ok());
        prop_assert!(read_every_way(log().select("a _SYSTEMD_UNIT b.x"), chunk_bytes).is_ok());
    }

    #[test]
    fn csv_reads_what_the_csv_crate_writes(
        records in prop::collection::vec(["x[a-c ]{0,9}|[a,\"\r\né]{1,9}", "[a-c0-9;\t]{0,30}", "[a,\"\n]{0,2}"], 0..60),
        (always_quotes, crlf, compressed) in any::<(bool, bool, bool)>(),
        chunk_bytes in 1..200usize,
    ) {
        let mut writer = csv::WriterBuilder::new()
            .quote_style(if always_quotes { csv::QuoteStyle::Always } else { csv::QuoteStyle::Necessary })
            .terminator(if crlf { csv::Terminator::CRLF } else { csv::Terminator::Any(b'\n') })
            .from_writer(Vec::new());
        writer.write_record(["a", "b", "c"]).unwrap();
        records.iter().for_each(|record| writer.write_record(record).unwrap());
        let bytes = writer.into_inner().unwrap();
        let row = |record: csv::StringRecord| {
            Json::from_iter(record.iter().map(|field| Some(field).filter(|field| !field.is_empty()))).to_string()
        };
        let expected: Vec<_> = csv::Reader::from_reader(&bytes[..]).into_records().map(Result::unwrap).map(row).collect();
        let table = input("a.csv", if compressed { gzip(bytes) } else { bytes }).with("types", "a text, b text, c text");
        prop_assert_eq!(read_every_way(table, chunk_bytes), Ok(expected));
    }

    #[test]
    fn damaged_tables_read_as_the_plain_parser_has_them(
        body in damaged(r#"(-?[0-9]{0,9}|"1"),("[a,\n]{0,5}"|"a""b"|[a-c]{0,20}),-?[0-9]{1,3}\.[0-9]{1,7}"#),
        kind in 0..4,
        chunk_bytes in 1..200usize,
    ) {
        let text = format!("a,b,c\n1,x,2\n{body}");
        let table = match kind {
            0 => input("a.tsv", text.replace(',', "\t")),
            1 => input("a.csv", text).with("escape", "\\").with("pad", "true"),
            _ => input("a.csv", text),
        };
        prop_assert!(read_every_way(table.with("skip", "0").select("c a b _line").skipping(), chunk_bytes).is_ok());
    }

    #[test]
    fn weblogs_read_as_the_plain_parser_has_them(text in damaged(WEBLOG), chunk_bytes in 1..2000usize) {
        let all = "ip user time method url protocol status bytes referrer agent path vhost extra _line";
        let lines = |rows: Vec<String>| rows.iter().map(|row| row.rsplit([',', '[']).next().unwrap().to_owned()).collect();
        let good = |columns| read_every_way(input("a", &text).format("weblog").select(columns), chunk_bytes).ok().map(lines);
        let (with_all, with_none): (Option<Vec<_>>, _) = (good(all), good("_line"));
        prop_assert_eq!(with_all, with_none);
    }

    #[test]
    fn json_lines_read_as_serde_json_has_them(text in damaged(OBJECT), chunk_bytes in 1..500usize) {
        let text = format!("{{}}\n{text}");
        let objects = text.split('\n').filter_map(|line| serde_json::from_str(line).ok().filter(Json::is_object));
        let expected: Vec<_> = objects.map(|object| [&object["a"], &object["text"], &object["user"]["id"]].map(Json::clone)).collect();
        let rows = read_every_way(input("a.jsonl", &text).skipping().select("a text user.id"), chunk_bytes).unwrap();
        prop_assert_eq!(rows.len(), expected.len());
        for (row, expected) in rows.iter().zip(expected) {
            for (value, expected) in serde_json::from_str::<Vec<Json>>(row).unwrap().into_iter().zip(expected) {
                // A column that mixes types holds its numbers as text or as floats.
                let number = value.as_f64().or_else(|| value.as_str()?.parse().ok());
                prop_assert!(value == expected || number.is_some() && number == expected.as_f64(), "{value} {expected}");
            }
        }
    }

    #[test]
    fn a_json_array_reads_as_its_elements_on_lines(objects in prop::collection::vec(OBJECT, 1..30), chunk_bytes in 1..500usize) {
        let array = input("a.json", format!("[\n{}]", objects.join(",\n  ")));
        prop_assert_eq!(read_every_way(array, chunk_bytes), Ok(input("a.jsonl", objects.join("\n")).rows()));
    }

    #[test]
    fn lines_are_those_of_the_standard_library(text in "([a-zé \r]{0,90}\n{1,3}){0,40}[a-z]?", chunk_bytes in 1..200usize) {
        let expected = text.lines().map(|line| Json::from([line]).to_string()).collect();
        prop_assert_eq!(read_every_way(input("a.txt", &text), chunk_bytes), Ok(expected));
    }

    #[test]
    fn naming_one_more_column_never_changes_which_rows_there_are(
        logs in prop::collection::vec((0..LOG_LINES.len(), prop::collection::vec(0..3 * LOG_LINES.len(), 1..12)), 1..4),
        column in "time|level|message|line|status|msg|n|_stream",
    ) {
        // Most lines of a file are of one kind.
        let text = |(usual, picks): &(usize, Vec<usize>)| {
            String::from_iter(picks.iter().flat_map(|pick| [LOG_LINES.get(*pick).unwrap_or(&LOG_LINES[*usual]), "\n"]))
        };
        let places = |columns: &str| {
            let first = input("0.log", text(&logs[0])).skipping();
            let all = (1..logs.len()).fold(first, |all, at| all.and(&format!("{at}.log"), text(&logs[at])));
            let rows = all.select(columns).try_read().ok()?.rows;
            Some(Vec::from_iter(rows.iter().map(|row| serde_json::from_str::<Json>(row).unwrap()[0].clone())))
        };
        prop_assert_eq!(places(&format!("_line {column}")), places("_line"));
    }

    #[test]
    fn chunks_never_change_the_other_line_formats(
        text in damaged(r#"Mar  2 10:00:0[0-9](\.5)? h p\[1\]: a=1 b="x y"|<13>1 - h p - - \[a b="c"\] d=é|a=[0-9]{0,3} b| at x"#),
        chunk_bytes in 1..200usize,
    ) {
        let log = || input("a", format!("Mar  2 10:00:00 h p: a=1\n{text}")).skipping();
        let pattern = log().format("weblog").with("pattern", "$a $b $c");
        for log in [log().format("syslog"), log().format("logfmt"), log().format("lines").with("start", r"^\S"), pattern] {
            prop_assert!(read_every_way(log, chunk_bytes).is_ok());
        }
    }
}

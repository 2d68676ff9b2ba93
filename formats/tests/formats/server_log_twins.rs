//! The readers of servers' own logs agree with plain twins, on damaged text too, wherever chunks end.

use crate::agreement::{config, damaged, read_every_way};
use crate::reading::input;
use proptest::prelude::*;
use regex::Regex;
use serde_json::{Value as Json, json};
use std::collections::HashMap;

/// The `columns` of each good record of `log`, as text. Empty text is null.
fn read(
    format: &str,
    log: impl AsRef<[u8]>,
    columns: &str,
    chunk_bytes: usize,
) -> Vec<Vec<String>> {
    let mut log = input("a", log).format(format).skipping().select(columns);
    if matches!(
        format,
        "auditd" | "cef" | "mysql_slow" | "journal_export" | "spaces"
    ) {
        log = log.with(
            "types",
            &format!("{} text", columns.replace(' ', " text, ")),
        );
    }
    let text = |value: Json| match value {
        Json::Null => String::new(),
        Json::String(text) => text,
        other => other.to_string(),
    };
    let row = |row: String| {
        Vec::from_iter(
            serde_json::from_str::<Vec<Json>>(&row)
                .unwrap()
                .into_iter()
                .map(text),
        )
    };
    read_every_way(log, chunk_bytes)
        .unwrap()
        .into_iter()
        .map(row)
        .collect()
}

/// The groups of `pattern` in each line that it matches. A dash is nothing.
fn groups(pattern: &str, text: &str) -> Vec<Vec<String>> {
    let pattern = Regex::new(pattern).unwrap();
    let row = |found: regex::Captures<'_>| {
        let texts = found
            .iter()
            .skip(1)
            .map(|group| group.map_or("", |it| it.as_str()));
        Vec::from_iter(texts.map(|text| if text == "-" { "" } else { text }.to_owned()))
    };
    text.lines()
        .filter_map(|line| pattern.captures(line))
        .map(row)
        .collect()
}

/// Lines that start with `start`, which is never damaged.
fn starting(start: &'static str, rest: &'static str) -> impl Strategy<Value = String> {
    damaged(rest).prop_map(move |text| {
        String::from_iter(text.split_inclusive('\n').flat_map(|line| [start, line]))
    })
}

fn values(pairs: &HashMap<&str, String>, keys: &str) -> Vec<String> {
    keys.split(' ')
        .map(|key| pairs.get(key).cloned().unwrap_or_default())
        .collect()
}

const AUDIT_START: &str = "type=A msg=audit(1772445600.120:1): ";
const AUDIT_KEYS: &str = "a pid pid_2 res";

fn plain_audit(line: &str) -> Option<Vec<String>> {
    let mut rest = line.strip_prefix(AUDIT_START)?;
    let mut pairs = HashMap::new();
    let mut is_in_message = false;
    let mut before = String::new();
    while let Some((skipped, after)) = rest.split_once('=') {
        before += skipped;
        let key = before
            .rsplit([' ', '\''])
            .next()?
            .trim_start_matches(['\t', '\r']);
        let key = if is_in_message && key == "pid" {
            "pid_2"
        } else {
            key
        };
        let key = AUDIT_KEYS.split(' ').find(|it| *it == key);
        rest = after;
        if after.starts_with('\'') && before.ends_with("msg") {
            is_in_message = true;
        } else if let Some(quoted) = after.strip_prefix('"') {
            let text;
            (text, rest) = quoted.split_once('"')?;
            pairs.extend(key.map(|key| (key, text.to_owned())));
            before += &format!("=\"{text}\"");
            continue;
        } else {
            let text = after.split([' ', '\'']).next()?;
            pairs.extend(key.map(|key| (key, if text == "?" { "" } else { text }.to_owned())));
        }
        before.push('=');
    }
    Some(values(&pairs, AUDIT_KEYS))
}

const CEF_START: &str = "CEF:0|a|b|1|2|c|3|";

fn plain_cef(line: &str, key: &Regex) -> Vec<String> {
    let extension = &line[CEF_START.len()..];
    let keys = Vec::from_iter(
        key.captures_iter(extension)
            .map(|found| found.get(1).unwrap()),
    );
    let mut pairs = HashMap::new();
    for (number, key) in keys.iter().enumerate() {
        let end = keys
            .get(number + 1)
            .map_or(extension.len(), |next| next.start());
        let parts = extension[key.end() + 1..end].trim_ascii_end().split(r"\\");
        let parts = parts.map(|it| {
            it.replace(r"\=", "=")
                .replace(r"\n", "\n")
                .replace(r"\r", "\r")
        });
        pairs.insert(key.as_str(), Vec::from_iter(parts).join(r"\"));
    }
    values(&pairs, "a rt act")
}

const CSVLOG: &str = concat!(
    r#"2026-03-0[12] 1[01]:00:00\.[0-9]{3} (UTC|CET|\+03),("ann")?,,[0-9]{1,5},,6b3c\.52a4,1,"",2026-03-01 09:00:00 UTC,,0,"#,
    r#"(LOG|ERROR),00000,"([a-z, é]|""|\n){0,90}",,,,,,("a\nb")?,,,""(,"client",,-?[0-9]{1,18})?"#,
);

proptest! {
    #![proptest_config(config())]

    #[test]
    fn envoy_is_what_a_pattern_finds(
        text in starting(
            r#"[2026-03-02T10:00:00.120Z] "GET / HTTP/1.1" 200 - 0 3 11 - "#,
            r#""(-|10\.0\.0\.1)" "(-|[a-z "\\é]{1,80})" "[a-f]{1,9}" "shop" "(-|a:80)"( b)?"#,
        ),
        chunk_bytes in 1..900usize,
    ) {
        let text = text + r#"[2026-03-02T10:00:00.120Z] "- - -" 0 - 0 3 11 - "-" "-" "-" "-" "-""#;
        let expected = groups(r#"^.*? 11 - "(.*?)" "(.*?)" "(.*?)" "(.*?)" "([^"]*)""#, &text);
        prop_assert_eq!(read("envoy", &text, "x_forwarded_for agent request_id authority upstream_host", chunk_bytes), expected);
    }

    #[test]
    fn traefik_is_a_weblog_and_what_a_pattern_finds_after_it(
        text in starting(r#"::1 - - [02/Mar/2026:10:00:00 +0000] "GET / HTTP/1.1" 200 3 "-" "a/1" "#, r#"7 "(-|[a-z@ ]{1,9})" "(-|http://a)" [1-9]ms"#),
        chunk_bytes in 1..900usize,
    ) {
        let text = text + r#"::1 - - [02/Mar/2026:10:00:00 +0000] "GET / HTTP/1.1" 200 3"#;
        let tail = |row: Vec<String>| {
            let found = groups(r#"" -?\d+ (?:-|"([^"]*)") (?:-|"([^"]*)") -?\d+ms\s*$"#, &row[0]);
            [row, found.into_iter().next().unwrap_or(vec![String::new(); 2])].concat()
        };
        let expected = Vec::from_iter(read("weblog", &text, "line", chunk_bytes).into_iter().map(tail));
        prop_assert_eq!(read("traefik", &text, "line RouterName ServiceURL", chunk_bytes), expected);
    }

    #[test]
    fn zeek_is_what_a_pattern_finds(text in starting("1772445601.5\t", "[a-z ]{1,70}\t(-|[1-9][0-9]{0,11})\t[TF-]"), chunk_bytes in 1..900usize) {
        let text = format!("#fields\tts\ta\tn\tok\n#types\ttime\tstring\tcount\tbool\n{}1\tb\t1\tT", text.replace('\\', ""));
        let mut expected = groups(r"^[\d.]+\t([^\t]*)\t(-|-?\d+)\t[TF-]$", &text);
        for row in &mut expected {
            row[1] = row[1].parse().map_or(String::new(), |number: i64| number.to_string());
        }
        prop_assert_eq!(read("zeek", &text, "a n", chunk_bytes), expected);
    }

    #[test]
    fn tables_of_spaces_read_as_the_plain_parser_has_them(
        text in damaged(r#" {0,2}(-|[a-zé]{1,70}|"a b") {1,3}[0-9]{1,9}[ \t](-|x|x y) ?|a n (c|cmd)"#),
        last in "c|cmd",
        chunk_bytes in 1..900usize,
    ) {
        let rows = read("spaces", format!("a n {last}\nx 1 y\n{text}"), &format!("a n {last}"), chunk_bytes);
        prop_assert_eq!(&rows[0], &["x", "1", "y"]);
    }

    #[test]
    fn auditd_reads_as_its_plain_twin(
        text in starting(AUDIT_START, r#"((a|pid|res|ba)=([0-9?]|"[a-z =]{0,70}"|x=y) ){0,4}(msg='(pid=[0-9] )?res=[a-z]{1,3}')?"#),
        chunk_bytes in 1..900usize,
    ) {
        let text = text.replace(['\t', '{'], "x").replace("\r", "") + AUDIT_START;
        let expected = Vec::from_iter(text.lines().filter_map(plain_audit));
        prop_assert_eq!(read("auditd", &text, AUDIT_KEYS, chunk_bytes), expected);
    }

    #[test]
    fn cef_reads_as_its_plain_twin(text in starting(CEF_START, r"((a|rt|act|art|ca)=([a-z é|]|\\[=\\n]|/b=){0,30} ){0,5}"), chunk_bytes in 1..900usize) {
        let key = Regex::new(r"(?:^| )([A-Za-z0-9_.\[\]-]+)=").unwrap();
        let expected = Vec::from_iter(text.lines().map(|line| plain_cef(line, &key)));
        prop_assert_eq!(read("cef", &text, "a rt act", chunk_bytes), expected);
    }

    #[test]
    fn a_slow_log_gives_back_what_was_written(
        queries in prop::collection::vec((any::<[bool; 3]>(), "[a-z]{0,5}", "[a-z]([a-z ;é]|\n|\n# Id: 1|\nSET timestamp=1){0,30};"), 1..20),
        damage in damaged("# Time: 1|# User@Host: a|# Query_time: 1|[a#], Version: 1 started with:|use a;|b"),
        chunk_bytes in 1..900usize,
    ) {
        let mut text = String::new();
        for (number, ([has_banner, has_time, has_database], schema, statement)) in queries.iter().enumerate() {
            let optional = |is_there: &bool, lines: &'static str| if *is_there { lines } else { "" };
            text += optional(has_banner, "mysqld, Version: 9. started with:\nTcp port: 0\nTime  Id Command  Argument\n");
            text += optional(has_time, "# Time: 260302 10:00:00\n");
            text += &format!("# User@Host: a[a] @ b []  Id: {number}\n# Schema: {schema}  QC_hit: No\n# Query_time: 1\n");
            text += optional(has_database, "use shop;\n");
            text += &format!("SET timestamp=1772445600;\n{statement}\n");
        }
        let log = |text: &str| input("a", text).format("mysql_slow").skipping().with("types", "Schema text");
        let expected = queries.iter().enumerate().map(|(number, (_, schema, statement))| {
            json!([number, Some(schema).filter(|it| !it.is_empty()), statement]).to_string()
        });
        prop_assert_eq!(read_every_way(log(&text).select("Id Schema message"), chunk_bytes), Ok(expected.collect()));
        prop_assert!(read_every_way(log(&(text + &damage)).select("_line line"), chunk_bytes).is_ok());
    }

    #[test]
    fn the_journal_gives_back_what_was_written_in_both_formats(
        messages in prop::collection::vec("([aé=\0\r\x1e\x1f]|\n|\n\n__CURSOR=){1,12}", 1..20),
        cut in 0..40usize,
        chunk_bytes in 1..300usize,
    ) {
        let mut export = Vec::new();
        let mut lines = String::new();
        for message in &messages {
            export.extend(b"__CURSOR=1\nMESSAGE\n");
            export.extend((message.len() as u64).to_le_bytes());
            export.extend(format!("{message}\nA=1\n\n").bytes());
            lines += &format!("{}\n", json!({"MESSAGE": message.as_bytes()}));
        }
        let expected = Vec::from_iter(messages.iter().map(|message| vec![message.clone()]));
        prop_assert_eq!(&read("journal_export", &export, "MESSAGE", chunk_bytes), &expected);
        prop_assert_eq!(&read("journald", lines, "MESSAGE", chunk_bytes), &expected);
        let damaged = [b"A=1\n\n", &export[cut.min(export.len())..], &export[..export.len().saturating_sub(cut)]].concat();
        prop_assert!(read_every_way(input("a", damaged).format("journal_export").skipping().select("_line line"), chunk_bytes).is_ok());
    }

    #[test]
    fn csvlog_reads_as_the_plain_parser_has_it(text in damaged(CSVLOG), chunk_bytes in 1..900usize) {
        let first = "2026-03-02 10:00:00.000 UTC,,,1,,a.1,1,,2026-03-02 10:00:00 UTC,,0,LOG,00000,up,,,,,,,,,\n";
        let rows = read("csvlog", format!("{first}{text}"), "message time process_id level query query_id _line", chunk_bytes);
        prop_assert_eq!(&rows[0][0], "up");
    }

    #[test]
    fn a_wrapped_array_reads_as_its_elements_on_lines(
        files in prop::collection::vec(prop::collection::vec(r#"\{"a": ?\[("[\]}\[,a]{0,70}",)?"\\""\]\}"#, 1..9), 1..4),
        space in "[ \n]{0,2}",
        chunk_bytes in 1..300usize,
    ) {
        let wrapped = |objects: &Vec<String>| ["{", "\"Records\"", ":", "[", &objects.join(","), "]", "}", ""].join(&space);
        let log = input("a.json", String::from_iter(files.iter().map(wrapped)));
        prop_assert_eq!(read_every_way(log, chunk_bytes), Ok(input("a.jsonl", files.concat().join("\n")).rows()));
    }
}

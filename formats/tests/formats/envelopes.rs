//! Logs inside the envelopes of containers and collectors.

use crate::agreement::{config, damaged, read_every_way};
use crate::reading::{Input, input};
use proptest::prelude::*;
use serde_json::json;

const TIME: &str = "2026-03-02T10:00:09.123456789Z";
const REQUEST: &str =
    r#"192.0.2.1 - - [02/Mar/2026:10:00:00 +0000] "GET /a HTTP/1.1" 200 12 "-" "demo/1""#;

fn cri(stream: &str, tag: char, text: &str) -> String {
    format!("{TIME} {stream} {tag} {text}\n")
}

fn docker(stream: &str, text: &str) -> String {
    format!("{}\n", json!({"log": text, "stream": stream, "time": TIME}))
}

type Wrap = fn(&str) -> String;

/// Each way to wrap a line, and the envelope's columns.
fn wrappers() -> [(Wrap, &'static str); 9] {
    [
        (
            |line| cri("stderr", 'F', line),
            r#""stderr",null,null,"2026-03-02T10:00:09.123456789Z""#,
        ),
        (
            |line| docker("stdout", &format!("{line}\n")),
            r#""stdout",null,null,"2026-03-02T10:00:09.123456789Z""#,
        ),
        (
            |line| format!("web-1  | {line}\n"),
            r#"null,"web-1",null,null"#,
        ),
        (
            |line| format!("\x1b[36mshop |\x1b[0m {line}\r\n"),
            r#"null,"shop",null,null"#,
        ),
        (
            |line| format!("db_1 | {TIME} {line}\n"),
            r#"null,"db_1",null,"2026-03-02T10:00:09.123456789Z""#,
        ),
        (
            |line| format!("[pod/web-5d/app] {line}\n"),
            r#"null,"app","web-5d",null"#,
        ),
        (
            |line| format!("{TIME} {line}\n"),
            r#"null,null,null,"2026-03-02T10:00:09.123456789Z""#,
        ),
        (
            |line| format!("2026-03-02T10:00:09Z h1 app[7]: {line}\n"),
            r#"null,"app","h1","2026-03-02T10:00:09Z""#,
        ),
        (
            |line| format!("<14>1 2026-03-02T10:00:09Z h1 app 7 - - {line}\n"),
            r#"null,"app","h1","2026-03-02T10:00:09Z""#,
        ),
    ]
}

/// `input`, declared to be what it is detected as.
fn as_detected(input: Input) -> Input {
    let source = input.open();
    input.format(&source.format().to_string())
}

#[test]
fn every_log_is_found_in_every_envelope() {
    let proxied = r#"192.0.2.1:5 [02/Mar/2026:10:00:00.655] f b/s 1/0/1/1/3 200 12 - - ---- 1/1/1/1/0 0/0 "GET /a HTTP/1.1""#;
    let contents = [
        (REQUEST, "ip", "\"192.0.2.1\""),
        (proxied, "backend", "\"b\""),
        (
            "2026-03-02 10:00:00,120 ERROR no luck, again",
            "level",
            "\"error\"",
        ),
        (r#"{"n": 7, "a": "b"}"#, "n", "7"),
        ("n=7 a=b", "n", "7"),
    ];
    for ((wrap, envelope), (line, column, value)) in wrappers()
        .into_iter()
        .flat_map(|it| contents.map(|of| (it, of)))
    {
        let text = wrap(line).repeat(2);
        let log = input("a.log", &text).select(&format!(
            "{column} _stream _container _host _logged_at _line"
        ));
        assert_eq!(
            log.rows(),
            [1, 2].map(|number| format!("[{value},{envelope},{number}]")),
            "{text}"
        );
    }
}

#[test]
fn parts_are_joined_within_their_stream() {
    let (start, end) = REQUEST.split_at(30);
    let other = REQUEST.replace(".1 ", ".2 ");
    let texts = [
        [
            cri("stdout", 'P', start),
            cri("stderr", 'F', &other),
            cri("stdout", 'F', end),
            cri("stdout", 'F', "junk"),
        ],
        [
            docker("stdout", start),
            docker("stderr", &(other + "\n")),
            docker("stdout", &format!("{end}\r\n")),
            docker("stdout", "junk\n"),
        ],
    ];
    for lines in texts {
        let read = input("a.log", lines.concat())
            .format("weblog")
            .select("ip _line")
            .read();
        assert_eq!(read.rows, [r#"["192.0.2.1",1]"#, r#"["192.0.2.2",2]"#]);
        let mut rejects = Vec::new();
        read.summary.write_rejects(&mut rejects).unwrap();
        assert_eq!(
            (read.bad_lines(), rejects),
            (vec![4], lines[3].clone().into_bytes())
        );
    }
}

#[test]
fn a_line_never_joins_the_record_of_another_container() {
    let text = "Attaching to a-1, b-1\na-1 | 2026-03-02 10:00:00 ERROR no\na-1 |   at x\nb-1 | ready\nb-1 | steady\n";
    let read = as_detected(input("a.log", text))
        .select("_container level message")
        .read();
    assert_eq!(
        read.rows,
        [
            r#"["a-1","error","no\n  at x"]"#,
            r#"["b-1",null,"ready\nsteady"]"#
        ]
    );
    assert_eq!(read.bad_lines(), [1]);
}

#[test]
fn contents_with_no_time_or_no_date_take_the_envelopes() {
    let timeless = ["INFO: up", "ERROR: down", "  at x"]
        .map(|line| cri("stdout", 'F', line))
        .concat();
    let rows = as_detected(input("a.log", timeless)).rows();
    assert_eq!(
        rows[1],
        r#"["2026-03-02T10:00:09.123456789Z","error","down\n  at x"]"#
    );
    let rows = as_detected(input("a.log", cri("stdout", 'F', "[23:59:59 WRN] late")))
        .select("time")
        .rows();
    assert_eq!(rows, [r#"["2026-03-01T23:59:59Z"]"#]);
}

#[test]
fn the_kubelets_names_of_files_give_the_pod_and_the_container() {
    let log = input(
        &format!("web-5d_shop_nginx-{}.log", "a".repeat(64)),
        cri("stdout", 'F', REQUEST),
    );
    assert_eq!(
        log.select("_host _container").rows(),
        [r#"["web-5d","nginx"]"#]
    );
}

#[test]
fn a_table_or_a_log_with_bars_has_no_envelope() {
    assert_eq!(
        input("a", "host | load\nweb-1 | 3\nweb-2 | 4\n")
            .read()
            .columns(),
        "host text, load int"
    );
    assert_eq!(
        input("a", "info | 2026-03-02 10:00:00 | up\n".repeat(2))
            .read()
            .columns(),
        "time time, level text, message text"
    );
}

#[test]
fn a_pattern_may_describe_the_envelope_or_only_its_contents() {
    for pattern in ["$name | $remote_addr $status", "$remote_addr $status"] {
        let log = input("a.log", "web-1 | 192.0.2.1 200\n")
            .format("weblog")
            .with("pattern", pattern);
        assert_eq!(log.select("ip status").rows(), [r#"["192.0.2.1",200]"#]);
    }
}

const LINE: &str = "2026-03-02 10:00:0[0-9] (INFO|WARN) [a-zé\"\\\\]{1,40}|\tat [a-z]{1,9}";

proptest! {
    #![proptest_config(config())]

    #[test]
    fn a_log_in_parts_reads_as_the_bare_one(
        lines in prop::collection::vec((LINE, 1..90usize, any::<bool>()), 0..40),
        is_docker in any::<bool>(),
        chunk_bytes in 1..900usize,
    ) {
        let lines = [vec![("2026-03-02 10:00:00 INFO up".to_owned(), 90, false)], lines].concat();
        let (mut bare, mut wrapped) = (String::new(), String::new());
        for (line, part_length, is_error) in lines {
            let (characters, stream): (Vec<_>, _) = (line.chars().collect(), if is_error { "stderr" } else { "stdout" });
            let mut parts = characters.chunks(part_length).map(String::from_iter).peekable();
            while let Some(part) = parts.next() {
                let (tag, end) = if parts.peek().is_some() { ('P', "") } else { ('F', "\n") };
                wrapped += &if is_docker { docker(stream, &(part + end)) } else { cri(stream, tag, &part) };
            }
            bare += &(line + "\n");
        }
        let expected = input("a.log", bare).format("applog").rows();
        prop_assert_eq!(read_every_way(input("a.log", wrapped).format("applog"), chunk_bytes), Ok(expected));
    }

    #[test]
    fn chunks_never_change_a_damaged_envelope(
        text in damaged("2026-03-02T10:00:09Z std(out|err) [FFP] (2026-03-02 10:00:00 INFO )?a=[0-9]"),
        chunk_bytes in 1..900usize,
    ) {
        let text = cri("stdout", 'F', "2026-03-02 10:00:00 INFO a=1").repeat(60) + &text;
        for (format, columns) in [("applog", "line _stream _line"), ("logfmt", "a _logged_at _line")] {
            prop_assert!(read_every_way(input("a.log", &text).format(format).select(columns), chunk_bytes).is_ok());
        }
    }
}

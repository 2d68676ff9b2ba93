//! JSON, logfmt, syslog, and records that a regular expression takes apart.

use crate::reading::input;

#[test]
fn a_key_counts_even_if_it_first_appears_on_the_last_line() {
    let text = "{\"n\":1}\n".repeat(20_000) + r#"{"n":0.5,"user":{"id":7}}"#;
    assert_eq!(
        input("a.jsonl", &text).select("n user.id").rows()[20_000],
        "[0.5,7]"
    );
    assert_eq!(
        input("a.jsonl", &text).read().columns(),
        "n decimal, user json"
    );
}

#[test]
fn json_values_find_their_types() {
    let read = input(
        "a.jsonl",
        "{\"t\":\"2024-03-02T10:00:00Z\",\"s\":200,\"l\":[1]}\n{\"s\":\"x\",\"l\":[]}\n",
    )
    .read();
    assert_eq!(read.columns(), "t time, s text, l list of int");
    assert_eq!(
        read.rows,
        [r#"["2024-03-02T10:00:00Z","200",[1]]"#, r#"[null,"x",[]]"#]
    );
}

#[test]
fn broken_or_endlessly_nested_json_is_a_bad_row() {
    let text = format!(
        "{{\"a\":1}}\n{{\"a\":2,\"b\":tru}}\n{{\"a\":3,\n{{\"b\":{}}}\n",
        "[".repeat(100_000)
    );
    assert_eq!(
        input("a.jsonl", text).select("a").read().bad_lines(),
        [2, 3, 4]
    );
    input("a.json", "[{\"a\":1},\n{\"a\":2}").fails_with(&["a.json", "never closed"]);
}

#[test]
fn content_tells_the_two_kinds_of_json_apart() {
    assert_eq!(input("a.jsonl", "[\n {\"a\": 1}\n]").rows(), ["[1]"]);
    assert_eq!(
        input("a.json", "{\"a\":1}\n{\"a\":2}").rows(),
        ["[1]", "[2]"]
    );
}

#[test]
fn logfmt_has_quoted_empty_and_bare_values() {
    let read = input("a.log", r#"url=/s?q=1 msg="a=b \"c\"" user= cached n=2"#).read();
    assert_eq!(read.rows, [r#"["/s?q=1","a=b \"c\"",null,true,2]"#]);
}

#[test]
fn syslog_has_two_standards() {
    let text = "Mar  2 10:00:00 h cron[7]: ran\n<13>1 2024-03-02T11:00:00+01:00 h app - - [a b=\"]\"] up\n";
    let expected = [
        r#"["2023-03-02T10:00:00Z","h","cron",7,"ran",null]"#,
        r#"["2024-03-02T10:00:00Z","h","app",null,"up","[a b=\"]\"]"]"#,
    ];
    assert_eq!(input("a.log", text).with("year", "2023").rows(), expected);
}

#[test]
fn a_syslog_tag_ends_at_a_bracket_or_a_colon() {
    for (content, expected) in [
        ("sshd[7]:no space", r#"["sshd",7,"no space"]"#),
        ("launchd[1] (job): left", r#"["launchd",1,"(job): left"]"#),
        ("app:no space", r#"["app",null,"no space"]"#),
        (" app: two spaces", r#"["app",null,"two spaces"]"#),
        ("Demo Editor[14]: saved", r#"["Demo Editor",14,"saved"]"#),
        ("Demo Editor: saved", r#"["Demo Editor",null,"saved"]"#),
        ("daemon.info app[3]: up", r#"["app",3,"up"]"#),
        ("disk is full: 99%", r#"[null,null,"disk is full: 99%"]"#),
        (
            "last message repeated",
            r#"[null,null,"last message repeated"]"#,
        ),
        (
            "http://a.org is down",
            r#"[null,null,"http://a.org is down"]"#,
        ),
    ] {
        let log = input("a.log", format!("Mar  2 10:00:00 h {content}")).format("syslog");
        assert_eq!(log.select("program pid message").rows(), [expected]);
    }
}

#[test]
fn busybox_logs_are_recognised() {
    let rows = input("a.log", "Mar  2 10:00:00 h syslog.info syslogd exiting\n")
        .select("host message")
        .rows();
    assert_eq!(rows, [r#"["h","syslogd exiting"]"#]);
    let rows = input("a.log", "Sat Mar  2 10:00:00 2024 kern.err kernel: oops\n").rows();
    assert_eq!(
        rows,
        [r#"["2024-03-02T10:00:00Z",null,"kernel",null,"oops"]"#]
    );
}

#[test]
fn the_year_is_that_of_each_files_first_record() {
    let text = ["Dec 31", "Jan  1", "Dec 31", "Feb 29"]
        .map(|day| format!("{day} 10:00:00 h a: m\n"))
        .concat();
    let log = input("a.log", text)
        .and("b.log", "Jan  5 10:00:00 h a: m\n")
        .with("year", "2023")
        .select("time");
    let days: Vec<_> = log.rows().iter().map(|row| row[2..12].to_owned()).collect();
    assert_eq!(
        days,
        [
            "2023-12-31",
            "2024-01-01",
            "2023-12-31",
            "2024-02-29",
            "2023-01-05"
        ]
    );
}

#[test]
fn an_error_log_is_no_table_for_its_commas() {
    for line in [
        "2024/03/02 10:00:00 [error] 7#7: *1 no such file, client: 192.0.2.1, server: a.org\n",
        "[Sat Mar 02 10:00:00.25 2024] [core:error] [pid 7] denied, referer: https://a.org/\n",
    ] {
        assert_eq!(
            input("error.log", line.repeat(3)).read().columns(),
            "time time, level text, message text"
        );
    }
    assert_eq!(
        input("a", "Mar 2 10:00:00 UTC 2024,a,b\n".repeat(3))
            .open()
            .format(),
        mrql_formats::Format("csv")
    );
}

#[test]
fn lines_that_start_no_record_join_the_one_before() {
    let log = input("a.log", "1 failed\n  at x\n2 done\n")
        .format("regex")
        .with("pattern", r"(?<n>\d+) (?<message>.*)");
    assert_eq!(
        log.with("start", r"^\d").select("n message _line").rows(),
        [r#"[1,"failed\n  at x",1]"#, r#"[2,"done",3]"#]
    );
}

#[test]
fn invalid_bytes_in_a_log_are_replaced_with_a_warning() {
    let read = input("a.txt", b"caf\xe9\n").read();
    assert_eq!(
        (&*read.rows[0], read.summary.warnings.len()),
        (r#"["caf\\xE9"]"#, 1)
    );
}

#[test]
fn a_log_whose_lines_end_with_carriage_returns_is_not_taken_for_one_record() {
    let request = r#"::1 - - [02/Mar/2024:10:00:00 +0000] "GET /" 200 1"#;
    for line in ["Mar  2 10:00:00 h a: m", request, r#"{"a":1}"#] {
        let log = input("a.log", format!("{line}\r").repeat(2));
        assert_eq!(log.rows().len(), 2, "{line}");
    }
}

#[test]
fn an_unfinished_last_line_of_a_growing_log_is_left_out() {
    for (more, expected) in [("", 2), ("\nn=3\n", 2), ("2\n", 2), ("2", 1)] {
        let log = input("a.log", "n=1\nn=1");
        let source = log.open();
        let mut file = std::fs::File::options()
            .append(true)
            .open(log.path("a.log"))
            .unwrap();
        std::io::Write::write_all(&mut file, more.as_bytes()).unwrap();
        let pass = source.start(&log.scan(&source)).unwrap();
        assert_eq!(crate::reading::rows_of(&pass, 1).unwrap().len(), expected);
        assert_eq!(pass.finish(None).unwrap().warnings.len(), 2 - expected);
    }
}

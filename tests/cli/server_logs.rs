//! The logs of servers as they grow, and in a pipe.

use crate::running::Running;
use crate::scratch::Scratch;

/// What a file starts with, and a record whose column `n`, or else the one named here, has the digit `§`.
const LOGS: [(&str, &str, &str); 10] = [
    (
        "",
        "[2026-03-02T10:00:00.120Z] \"GET / HTTP/1.1\" 200 - 0 § 1 - \"-\" \"-\" \"-\" \"-\" \"-\"\n",
        "bytes",
    ),
    (
        "",
        "{\"DownstreamStatus\":200,\"DownstreamContentSize\":§}\n",
        "bytes",
    ),
    (
        "#fields\tm\tn\n#types\tcount\tcount\n#fields\tn\tts\n",
        "§\t1772445600\n",
        "n",
    ),
    ("srcaddr n\n", "10.0.0.4 §\n", "n"),
    ("a b n\n", "x y §\n", "n"),
    (
        "",
        "type=USER msg=audit(1772445600.120:1): msg='n=§'\n",
        "n",
    ),
    ("", "CEF:0|a|b|1|2|c|3|n=§\n", "n"),
    ("", "__CURSOR=s\nM\n\x02\0\0\0\0\0\0\0\n\n\nn=§\n\n", "n"),
    (
        "",
        "# User@Host: a[a] @ b []\n# Query_time: 1  n: §\nselect\n1;\n",
        "n",
    ),
    (
        "",
        "2026-03-02 10:00:00.000 UTC,,,§,,a.1,1,,2026-03-02 10:00:00 UTC,,0,LOG,00000,\"a\nb\",,,,,,,,,\n",
        "process_id",
    ),
];

#[test]
fn each_row_comes_once_when_followed_refreshed_or_piped() {
    for (start, record, column) in LOGS {
        let scratch = Scratch::new();
        let record = |digit: &str| record.replace('§', digit);
        let query = format!("select n = {column}");
        let refresh = || {
            scratch
                .query("run --incremental --stats-dir history a.log", &query)
                .silent()
        };
        scratch.write("a.log", [start, &record("1"), &record("2")].concat());
        assert_eq!(refresh(), "n\n1\n2\n");
        let running = Running::start(&scratch, "run --follow --every 10ms a.log", &query);
        running.prints("n\n1\n2\n");
        scratch.append("a.log", &record("3"));
        running.prints("n\n1\n2\n3\n");
        assert_eq!(refresh(), "n\n1\n2\n3\n");
        let piped = scratch.shell(&format!("cat a.log | $mrql run -e '{query}'"));
        assert_eq!(piped.silent(), "n\n1\n2\n3\n");
    }
}

#[test]
fn a_new_file_of_events_is_followed_beside_a_log_of_lines() {
    let scratch = Scratch::new();
    let events =
        |second: u32| format!(r#"{{"Records":[{{"eventTime":"2026-03-02T10:00:0{second}Z"}}]}}"#);
    scratch.write("logs/a.json", events(1));
    scratch.write("logs/b.log", "2026-03-02 10:00:02 INFO up\n");
    let running = Running::start(
        &scratch,
        "run --follow --every 10ms logs",
        "select n = second(time)",
    );
    running.prints("n\n1\n2\n");
    scratch.append("logs/b.log", "2026-03-02 10:00:03 INFO up\n");
    running.prints("n\n1\n2\n3\n");
    scratch.write("new", events(4));
    std::fs::rename(scratch.path("new"), scratch.path("logs/c.json")).unwrap();
    running.prints("n\n1\n2\n3\n4\n");
}

#[test]
fn a_zone_that_could_be_one_of_several_is_an_error_until_it_is_named() {
    let csvlog = "2026-03-02 18:00:00.000 CST,,,1,,a.1,1,,2026-03-02 18:00:00 CST,,0,LOG,00000,up,,,,,,,,,\n";
    for log in [csvlog, "CEF:0|a|b|1|2|c|3|rt=Mar 02 2026 18:00:00 CST\n"] {
        let scratch = Scratch::new();
        scratch.write("a.log", log);
        assert_eq!(scratch.query("run a.log", "count").silent(), "count\n1\n");
        scratch
            .query("run a.log", "select time")
            .said(1, &["CST", "--timezone"]);
        let named = scratch.query("run a.log --timezone Asia/Shanghai", "select time");
        assert_eq!(named.silent(), "time\n2026-03-02T10:00:00Z\n");
    }
}

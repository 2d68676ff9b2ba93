//! Logs of several formats as one, the columns that all logs have, and how many of their rows may be bad.

use crate::scratch::{BAD_LINE, GOOD_LINE, Scratch};

fn services() -> Scratch {
    let scratch = Scratch::new();
    scratch.write(
        "logs/api.jsonl",
        concat!(
            r#"{"ts":1772445602.5,"level":50,"msg":"refused r42","status":503,"user":{"id":7}}"#,
            "\n",
            r#"{"ts":1772445608000,"level":30,"msg":"ok","line":12}"#,
            "\n",
        ),
    );
    scratch.write(
        "logs/db.log",
        "2026-03-02 10:00:03,120 ERROR lost r42\n\tat a.B.c(B.java:1)\n",
    );
    scratch.write(
        "logs/edge.log",
        "192.0.2.1 - - [02/Mar/2026:10:00:04 +0000] \"GET /r42 HTTP/1.1\" 404 12\n",
    );
    scratch.write("logs/empty.log", "");
    scratch.write(
        "logs/queue.log",
        "ts=2026-03-02T10:00:01Z lvl=WARNING msg=\"late r42\" status=200 zip=007\n",
    );
    scratch
}

#[test]
fn every_row_has_a_time_a_level_and_a_message_and_null_for_what_its_format_lacks() {
    let query = r#"where contains(line, "r42") sort by time select time, level, m = left(message, 4), status, user = user.id, zip"#;
    let scratch = services();
    for options in [
        "",
        "-j 1",
        "--incremental --stats-dir h",
        "--incremental --stats-dir h",
    ] {
        assert_eq!(
            scratch
                .query(&format!("run logs {options}"), query)
                .silent(),
            "time,level,m,status,user,zip\n\
             2026-03-02T10:00:01Z,warn,late,200,,007\n\
             2026-03-02T10:00:02.5Z,error,refu,503,7,\n\
             2026-03-02T10:00:03.12Z,error,lost,,,\n\
             2026-03-02T10:00:04Z,warn,192.,404,,\n"
        );
    }
}

#[test]
fn naming_one_more_column_never_changes_which_rows_there_are() {
    let scratch = services();
    let columns = [
        "time", "level", "message", "line", "status", "ip", "zip", "msg", "_stream",
    ];
    for path in [
        "logs",
        "logs/api.jsonl",
        "logs/db.log",
        "logs/edge.log",
        "logs/queue.log",
    ] {
        let places = |more: &str| {
            let query = format!("where {more} or true select _file, _line")
                .replace(" or true", " is null or true");
            let ended = scratch.query(&format!("run {path}"), &query);
            ended.err.is_empty().then_some(ended.out)
        };
        let plain = places("_line").unwrap();
        let named = Vec::from_iter(columns.iter().filter_map(|column| places(column)));
        assert!(
            named.len() >= 4 && named.iter().all(|rows| *rows == plain),
            "{path}"
        );
    }
}

#[test]
fn a_late_value_of_another_type_widens_a_column_of_all_formats() {
    let scratch = services();
    let rows = "{\"ts\":1772445602,\"status\":200}\n".repeat(4000);
    scratch.write(
        "logs/z.jsonl",
        rows + "{\"ts\":1772445602,\"status\":\"down\"}\n",
    );
    assert_eq!(
        scratch
            .query("run logs", "where status is not null group by status count")
            .silent(),
        "status,count\n200,4001\n404,1\n503,1\ndown,1\n"
    );
}

#[test]
fn in_one_format_the_common_columns_are_hidden_and_a_key_of_their_name_goes_first() {
    let scratch = services();
    let run = |query| scratch.query("run logs/api.jsonl", query).silent();
    assert!(run("select *").starts_with("ts,level,msg,status,user,line\n"));
    assert_eq!(
        run("select level, message, line"),
        "level,message,line\n50,refused r42,\n30,ok,12\n"
    );
    scratch.write(
        "late.jsonl",
        "{\"msg\":\"a\"}\n".repeat(9000) + "{\"msg\":\"b\",\"message\":\"own\"}\n",
    );
    assert_eq!(
        scratch.query("run late.jsonl", "count by message").silent(),
        "message,count\n,9000\nown,1\n"
    );
}

#[test]
fn json_logs_whose_usual_keys_differ_are_several() {
    let scratch = Scratch::new();
    scratch.write("a.jsonl", "{\"@timestamp\":\"2026-03-02T10:00:00Z\",\"log\":{\"level\":\"WARN\"},\"message\":\"a\"}\n");
    scratch.write(
        "b.jsonl",
        "{\"__REALTIME_TIMESTAMP\":\"1772445601000000\",\"PRIORITY\":\"3\",\"MESSAGE\":\"b\"}\n",
    );
    assert_eq!(
        scratch
            .query("run a.jsonl b.jsonl", "select time, level, message")
            .silent(),
        "time,level,message\n2026-03-02T10:00:00Z,warn,a\n2026-03-02T10:00:01Z,error,b\n"
    );
    scratch.append("b.jsonl", "{\"ts\":\"yesterday\"}\n");
    scratch
        .query("run a.jsonl b.jsonl", "select time")
        .said(1, &["b.jsonl:2", "yesterday"]);
}

#[test]
fn a_table_does_not_mix_with_logs_and_a_rotated_log_stays_one_log() {
    let scratch = services();
    scratch
        .query("run logs/db.log sales.csv", "count")
        .said(1, &["this is applog, but sales.csv is csv"]);
    scratch.write("old/a.log", GOOD_LINE);
    scratch.write("old/a.log.1", ["cut\n", "short\n", GOOD_LINE].concat());
    assert_eq!(
        scratch
            .query("run old", "count")
            .said(0, &["2 bad rows"])
            .out,
        "count\n2\n"
    );
}

#[test]
fn a_line_of_json_or_logfmt_with_its_own_time_is_a_record() {
    let scratch = Scratch::new();
    let plain = "2026-03-02 10:00:00 INFO up\n".repeat(2000);
    let others = "{\"no\":\"time\"}\n{\"ts\":1772445601,\"level\":\"ERROR\",\"msg\":\"a\"}\n  at b\nts=2026-03-02T10:00:02Z level=warn msg=c\n";
    scratch.write("a.log", plain + others);
    assert_eq!(
        scratch
            .query(
                "run a.log",
                "where _line >= 2000 select level, n = length(message), unix(time) % 60"
            )
            .silent()
            .lines()
            .skip(1)
            .collect::<Vec<_>>(),
        ["info,16,0", "error,8,1", "warn,1,2"]
    );
}

#[test]
fn a_log_may_have_ten_bad_rows_or_one_in_a_hundred() {
    let scratch = Scratch::new();
    for (good, bad, status) in [(20, 10, 0), (20, 11, 1), (1980, 20, 0), (1979, 21, 1)] {
        scratch.write("a.log", GOOD_LINE.repeat(good) + &BAD_LINE.repeat(bad));
        scratch
            .query("run a.log", "count")
            .said(status, &[&format!("a.log:{}", good + 1)]);
        scratch
            .query("run a.log --bad-rows skip", "count")
            .said(0, &[&format!("{bad} bad rows")]);
    }
}

#[test]
fn a_servers_own_messages_between_its_requests_may_be_many() {
    let scratch = Scratch::new();
    let error = "2026-03-02T10:00:00Z stderr F 2026/03/02 10:00:00 [error] 7#7: timed out\n";
    scratch.write(
        "nginx.log",
        error.repeat(30) + "2026-03-02T10:00:00Z stdout F " + GOOD_LINE,
    );
    let request = "192.0.2.1:5 [02/Mar/2026:10:00:00.655] f b/s 1/0/1/1/3 200 12 - - ---- 1/1/1/1/0 0/0 \"GET /a HTTP/1.1\"\n";
    let tag = "Mar  2 10:00:00 lb haproxy[7]: ";
    scratch.write(
        "haproxy.log",
        format!("{tag}Server b/s is DOWN\n").repeat(30) + tag + request,
    );
    for file in ["nginx.log", "haproxy.log"] {
        let ended = scratch
            .query(&format!("run {file}"), "count by status")
            .said(0, &["30 bad rows"]);
        assert_eq!(ended.out, "status,count\n200,1\n");
    }
}

#[test]
fn what_python_and_other_encodings_leave_in_json_makes_no_line_bad() {
    let scratch = Scratch::new();
    scratch.write("a.log", b"{\"x\":NaN,\"s\":\"NaN\"}\n{\"x\":-Infinity,\"s\":\"caf\xE9\"}\n{\"x\":2,\"s\":\"caf\xE8\"}\n");
    let ended = scratch
        .query("run a.log", "select x, s")
        .said(0, &["invalid bytes"]);
    assert_eq!(ended.out, "x,s\n,NaN\n-inf,caf\\xE9\n2.0,caf\\xE8\n");
}

#[test]
fn json_logs_are_several_if_most_of_their_records_spell_the_usual_keys_differently() {
    let scratch = Scratch::new();
    let slog = "{\"time\":\"2026-03-02T10:00:00Z\",\"level\":\"ERROR\",\"msg\":\"a\"}\n";
    scratch.write("slog.log", slog.repeat(3));
    scratch.write(
        "pino.log",
        "{\"boot\":1}\n{\"time\":1772445601000,\"level\":50,\"msg\":\"b\"}\n",
    );
    scratch.write(
        "slog.log.1",
        slog.replace("\"msg\"", "\"message\"") + &slog.repeat(3),
    );
    let errors = |files: &str, level: &str| {
        let query = format!("where level == {level:?} and time > \"2026-01-01\" count");
        scratch.query(&format!("run {files}"), &query).silent()
    };
    assert_eq!(errors("slog.log pino.log", "error"), "count\n4\n");
    assert_eq!(errors("slog.log slog.log.1", "ERROR"), "count\n7\n");
}

#[test]
fn a_usual_key_that_comes_late_counts() {
    let scratch = Scratch::new();
    scratch.write(
        "a.jsonl",
        "{\"@m\":\"up\",\"log\":\"a\"}\n".repeat(9000) + "{\"@m\":\"down\",\"@l\":\"Error\"}\n",
    );
    for level in ["level", "try(level)"] {
        let query = format!("where {level} == \"error\" count");
        assert_eq!(scratch.query("run a.jsonl", &query).silent(), "count\n1\n");
    }
}

#[test]
fn json_in_a_container_has_its_envelopes_time_and_may_have_stack_traces() {
    let scratch = Scratch::new();
    let line = |stream, content| format!("2026-03-02T10:00:00Z {stream} F {content}\n");
    scratch.write(
        "a.log",
        line("stdout", "{\"n\":1}").repeat(20) + &line("stderr", "    at f (a.js:1)").repeat(13),
    );
    let ended = scratch
        .query("run a.log", "count by time")
        .said(0, &["13 bad rows"]);
    assert_eq!(ended.out, "time,count\n2026-03-02T10:00:00Z,20\n");
}

#[test]
fn what_no_record_of_any_format_has_is_missing() {
    let scratch = Scratch::new();
    scratch.write(
        "logs/notes.md",
        "Logs of the shop, copied on Monday.\nFor questions, ask the desk.\n",
    );
    scratch.write("logs/auth.log", "Mar  2 10:00:00 h sshd[1]: hello\n");
    scratch.write("logs/b.jsonl", "{\"u\":{\"id\":1}}\n");
    let errors = "where level == \"error\" count";
    scratch
        .query("run logs", errors)
        .said(1, &["no key `level`"]);
    scratch
        .query("run logs", "where u.id is not null count by id")
        .said(1, &["no key `id`"]);
    scratch.append("logs/b.jsonl", "{\"severity\":\"ERROR\"}\n");
    assert_eq!(scratch.query("run logs", errors).silent(), "count\n1\n");

    let request =
        "::1 - - [02/Mar/2026:10:00:00 +0000] \"GET / HTTP/1.1\" 200 1 \"-\" \"a/1 rt=9\"";
    scratch.write("web.log", format!("{request}\n"));
    scratch
        .query("run web.log", "aggregate max(request_time)")
        .said(1, &["no key `request_time`"]);
    scratch.append(
        "web.log",
        &format!("{request} rt=0.25\n{request} \"request_time=0.5\"\n"),
    );
    assert_eq!(
        scratch
            .query("run web.log", "aggregate s = sum(request_time)")
            .silent(),
        "s\n0.75\n"
    );
}

#[test]
fn a_hidden_column_of_another_type_does_not_stop_a_union() {
    let scratch = Scratch::new();
    scratch.write("a.log", GOOD_LINE);
    scratch.write("b.csv", "level\n3\n");
    let query = r#"source b = "b.csv" from "a.log" union b aggregate s = sum(level)"#;
    assert_eq!(scratch.query("run", query).silent(), "s\n3\n");
}

#[test]
fn a_key_named_line_stands_beside_the_record() {
    let out = services().query(
        "run logs",
        "where line_2 == 12 select line_2, l = left(line, 5)",
    );
    assert_eq!(out.silent(), "line_2,l\n12,\"{\"\"ts\"\"\"\n");
}

#[test]
fn logfmt_is_typed_among_other_formats_as_it_is_alone() {
    let scratch = services();
    scratch.write(
        "logs/z.log",
        "n=1 word=a only=NA\nn=NA word=NA only=NA\nn=+5 word=+5 only=NA\n",
    );
    for path in ["logs", "logs/z.log"] {
        let out = scratch.query(
            &format!("run {path} -f jsonl"),
            "where word is not null select n, word, only",
        );
        assert_eq!(
            out.silent().replace('"', ""),
            "{n:1,word:a,only:NA}\n{n:null,word:NA,only:NA}\n{n:5,word:+5,only:NA}\n"
        );
    }
}

#[test]
fn a_readme_is_no_part_of_the_data_beside_it() {
    let scratch = services();
    scratch.write("logs/README.md", "Logs of the shop.\n");
    scratch.write("logs/README.rst", "Logs of the shop.\n");
    let ended = scratch
        .query("run logs", "count")
        .said(0, &["README.md is left out"]);
    assert_eq!(ended.out, "count\n5\n");
    scratch.write("prose/README.md", "One line.\n");
    assert_eq!(scratch.query("run prose", "count").silent(), "count\n1\n");
    scratch.write("prose/more.md", "Another.\n");
    assert_eq!(scratch.query("run prose", "count").silent(), "count\n2\n");
}

#[test]
fn a_file_is_read_alike_whatever_file_comes_before_it() {
    let scratch = Scratch::new();
    let json = "{\"time\":\"2026-03-02T10:00:00Z\",\"msg\":\"up\"}\n";
    scratch.write("a.log", json);
    scratch.write(
        "b.log",
        json.repeat(3) + &"2026-03-02 10:00:01 INFO up\n".repeat(60),
    );
    assert_eq!(
        scratch.query("run a.log b.log", "count").silent(),
        "count\n64\n"
    );
}

#[test]
fn the_page_of_errors_reads_pino() {
    let scratch = Scratch::new();
    scratch.write(
        "pino.log",
        "{\"level\":50,\"time\":1772445602500,\"msg\":\"boom\"}\n",
    );
    let errors = concat!(env!("CARGO_MANIFEST_DIR"), "/queries/errors.mr");
    scratch
        .mrql(&format!("run {errors} pino.log -o page.html"))
        .silent();
    scratch
        .shell("grep boom page.html | grep -q 2026-03-02")
        .silent();
}
